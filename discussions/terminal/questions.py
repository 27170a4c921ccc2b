"""Puts the chair's questions to the person at the terminal, while the run waits."""

import os
import select
import sys
import termios
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from django.db import connections

from councillib.errors import CouncilError
from discussions import replies
from discussions.errors import WrongStateError
from discussions.formats.frame import Frame
from discussions.formats.values import Kind, TurnStatus
from discussions.start.options import split_words
from discussions.terminal.runs import Run
from discussions.transcript.shape import Document

LONGEST_LINE = 65_536
# A terminal shows no keystrokes until Enter, so one who has begun is taken to be there still.
PRESENT_SECONDS = replies.PATIENCE_SECONDS / 3
POLL_SECONDS = 0.05
INVITATION = (
    "Press Enter to answer, or type s to skip. "
    f"It goes on by itself in {replies.PATIENCE_SECONDS} s. "
)


class Interview:
    """Asks on a thread of its own, so that the run is still followed."""

    def __init__(self, run: Run, write: Callable[[str], None]) -> None:
        self._run, self._write = run, write
        self._is_over: threading.Event | None = None

    def begin(self) -> None:
        self._is_over = threading.Event()
        sitting = _Sitting(self._run, self._write, self._is_over)
        threading.Thread(target=sitting.hold, daemon=True).start()

    def end(self) -> None:
        """Call it when the run goes on, with or without a reply."""
        if self._is_over:
            self._is_over.set()
            self._is_over = None
            # Half a line must not be left for the shell to run.
            with suppress(termios.error):
                termios.tcflush(sys.stdin, termios.TCIFLUSH)
            self._write("\n")


class _Sitting:
    def __init__(self, run: Run, write: Callable[[str], None], is_over: threading.Event) -> None:
        self._run, self._write, self._is_over = run, write, is_over
        self._answers: list[str] = []
        self._is_present = False

    def hold(self) -> None:
        try:
            with suppress(WrongStateError):
                self._ask(_frame_in(self._run.document()))
        except CouncilError as error:
            self._say(f"\n{error}\n")
        finally:
            connections.close_all()

    def _ask(self, framed: Frame) -> None:
        listed = "".join(f"  {n}. {each.ask}\n" for n, each in enumerate(framed.questions, 1))
        self._say(f"Before they begin, the chair asks:\n{listed}")
        if self._line(INVITATION):
            return self._run.answer([], None, done=True)
        self._is_present = True
        for each in framed.questions:
            assumed = f" [{each.assume}]" if each.assume else ""
            answer = self._line(f"\n{each.ask}{assumed}\n> ")
            self._answers.append(answer[: replies.LONGEST_ANSWER])
        now = "; ".join(framed.options) or "left open"
        while True:
            typed = self._line(f"\nOther options, with commas between them? [{now}]\n> ")
            try:
                return self._run.answer(self._answers, split_words(typed) or None, done=True)
            except WrongStateError:
                raise
            except CouncilError as error:
                self._say(f"{error}\n")

    def _say(self, text: str) -> None:
        if not self._is_over.is_set():
            self._write(text)

    def _line(self, prompt: str) -> str:
        self._say(prompt)
        descriptor, due = sys.stdin.fileno(), 0.0
        while not self._is_over.is_set():
            if self._is_present and time.monotonic() >= due:
                due = time.monotonic() + PRESENT_SECONDS
                self._run.answer(self._answers, None, done=False)
            if select.select([descriptor], [], [], POLL_SECONDS)[0] and not self._is_over.is_set():
                return os.read(descriptor, LONGEST_LINE).decode(errors="replace").strip()
        raise WrongStateError("The council has gone on.")


def _frame_in(document: Document) -> Frame:
    data = {
        turn["kind"]: turn["data"]
        for turn in document["proceedings"]
        if (turn["kind"], turn["status"]) == (Kind.FRAME, TurnStatus.COMPLETE)
    }
    advice = document["recommendation"]
    return Frame.of(data, advice["options"] if advice else None)
