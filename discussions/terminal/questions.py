"""Puts the chair's questions to the person at the terminal, while the run waits."""

import asyncio
import os
import sys
import termios
from collections.abc import Callable
from contextlib import suppress

from councillib.db import in_database
from councillib.errors import CouncilError
from councillib.text import printable
from discussions import replies, services
from discussions.errors import WrongStateError
from discussions.models import Discussion
from discussions.start.options import split_words

LONGEST_LINE = 65_536
# A terminal shows no keystrokes until Enter, so one who has begun is taken to be there still.
PRESENT_SECONDS = replies.PATIENCE_SECONDS / 3
INVITATION = (
    "Press Enter to answer, or type s to skip. "
    f"It goes on by itself in {replies.PATIENCE_SECONDS} s. "
)


class Interview:
    def __init__(self, discussion: Discussion, say: Callable[[str], None]) -> None:
        self._discussion, self._write = discussion, say
        self._answers: list[str] = []
        self._is_present = False

    async def hold(self) -> None:
        """Returns once the reply is stored. Cancel it if the run goes on without one."""
        try:
            with suppress(WrongStateError):
                await self._ask()
        finally:
            # Half a line must not be left for the shell to run.
            with suppress(termios.error):
                termios.tcflush(sys.stdin, termios.TCIFLUSH)

    async def _ask(self) -> None:
        framed = await in_database(replies.frame_of, self._discussion)
        listed = "".join(f"  {n}. {each.ask}\n" for n, each in enumerate(framed.questions, 1))
        self._say(f"Before they begin, the chair asks:\n{listed}")
        if await self._line(INVITATION):
            return await self._send(None, done=True)
        self._is_present = True
        for each in framed.questions:
            assumed = f" [{each.assume}]" if each.assume else ""
            answer = await self._line(f"\n{each.ask}{assumed}\n> ")
            self._answers.append(answer[: replies.LONGEST_ANSWER])
        now = "; ".join(framed.options) or "left open"
        while True:
            typed = await self._line(f"\nOther options, with commas between them? [{now}]\n> ")
            try:
                return await self._send(split_words(typed) or None, done=True)
            except WrongStateError:
                raise
            except CouncilError as error:
                self._say(f"{error}\n")

    def _say(self, text: str) -> None:
        self._write(printable(text))

    async def _send(self, options: tuple[str, ...] | None, *, done: bool) -> None:
        await in_database(services.answer, self._discussion, self._answers, options, done=done)

    async def _line(self, prompt: str) -> str:
        self._say(prompt)
        loop, descriptor, ready = asyncio.get_running_loop(), sys.stdin.fileno(), asyncio.Event()
        loop.add_reader(descriptor, ready.set)
        try:
            while not ready.is_set():
                if self._is_present:
                    await self._send(None, done=False)
                with suppress(TimeoutError):
                    await asyncio.wait_for(ready.wait(), PRESENT_SECONDS)
        finally:
            loop.remove_reader(descriptor)
        return os.read(descriptor, LONGEST_LINE).decode(errors="replace").strip()
