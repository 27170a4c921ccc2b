"""The view for a terminal: running turns stream at the foot, and finished ones scroll above."""

import os
import termios
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Self

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.rule import Rule
from rich.text import Text

from councillib.text import printable
from discussions.formats.values import Format, Kind, TurnStatus
from discussions.terminal import cards, remarks
from discussions.terminal.questions import Interview
from discussions.terminal.view import View
from discussions.transcript.shape import Turn

SUMMARY_LINES = 4
BORDER_LINES = 2


class LiveView(View):
    def __init__(
        self,
        format: Format,
        warn: Callable[[str], None],
        *,
        on_stderr: bool,
        interview: Interview | None,
    ) -> None:
        super().__init__(warn)
        self._format, self._interview = format, interview
        self._console = Console(stderr=on_stderr)
        self._open: dict[int, Turn] = {}
        # Replaced, never changed, because Rich's timer reads them from its own thread.
        self._speaking: tuple[Turn, ...] = ()
        self._summing_up: tuple[Turn, ...] = ()
        self._delays: dict[int, str] = {}
        self._divider = ""
        self._undo = ExitStack()
        self._live = Live(
            console=self._console, get_renderable=self._foot, transient=True, refresh_per_second=8
        )

    def __enter__(self) -> Self:
        self._undo.enter_context(_no_control_echo(self._console))
        self._live.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._interview:
            self._interview.end()
        self._undo.close()
        self._live.stop()
        self._print_speakers()

    def started(self, turn: Turn) -> None:
        self._open[turn["id"]] = turn
        if turn["kind"] == Kind.ANSWERS and self._interview:
            if turn["status"] == TurnStatus.RUNNING:
                self._live.stop()
                self._interview.begin()
        elif turn["kind"] in (Kind.ROUND_SUMMARY, Kind.CONCLUSION):
            self._summing_up += (turn,)
        elif divider := remarks.divider(turn, self._format):
            if divider != self._divider:
                self._divider = divider
                self._print(Rule(Text(printable(divider), style="bold"), style="bright_black"))
            self._speaking += (turn,)

    def text(self, turn_id: int, so_far: str) -> None:
        self._open[turn_id]["content"] = so_far
        self._delays.pop(turn_id, None)

    def restarted(self, turn_id: int, reason: str) -> None:
        self._open[turn_id]["content"], self._delays[turn_id] = "", reason

    def waiting(self, turn_id: int, reason: str, seconds: float) -> None:
        self._delays[turn_id] = remarks.waiting(reason, seconds)

    def used_tool(self, turn_id: int, summary: str) -> None:
        self._open[turn_id]["toolCalls"].append({"name": "", "summary": summary})

    def ended(self, turn: Turn) -> None:
        shown = self._open.pop(turn["id"], None)
        self._summing_up = tuple(other for other in self._summing_up if other is not shown)
        if turn["kind"] == Kind.ANSWERS and self._interview:
            self._interview.end()
            self._live.start()
        elif any(other is shown for other in self._speaking):
            self._speaking = tuple(turn if other is shown else other for other in self._speaking)
            if not any(self._open.get(other["id"]) is other for other in self._speaking):
                self._print_speakers()
        elif turn["kind"] in (Kind.ROUND_SUMMARY, Kind.INTERJECTION):
            self._print_row([turn])

    def note(self, text: str) -> None:
        if self._live.is_started:
            self._console.print(Text(printable(text), style="yellow"))
        else:
            super().note(text)

    def show(self, markdown: str) -> None:
        self._console.print(
            cards.markdown(markdown), "", width=min(self._console.width, cards.WIDEST_CARD)
        )

    def _print_speakers(self) -> None:
        turns, self._speaking = list(self._speaking), ()
        self._print_row(turns)

    def _print_row(self, turns: list[Turn]) -> None:
        if worthy := list(filter(remarks.is_worth_showing, turns)):
            self._print(self._row(worthy))

    def _print(self, renderable: RenderableType) -> None:
        if self._live.is_started:
            # Otherwise the foot is drawn again as it last was, with the turns that just left it.
            self._live.refresh()
        self._console.print(renderable)

    def _foot(self) -> RenderableType:
        speaking, summing_up = list(self._speaking), self._summing_up
        summaries = [turn for turn in summing_up if turn["kind"] == Kind.ROUND_SUMMARY]
        speaking += [turn for turn in summing_up if turn["kind"] == Kind.CONCLUSION]
        height = self._console.height - 2
        parts = []
        if summaries:
            parts.append(self._row(summaries[:1], SUMMARY_LINES))
            height -= SUMMARY_LINES + BORDER_LINES
        if speaking:
            rows = -(-len(speaking) // cards.columns_for(len(speaking), self._console.width))
            parts.append(self._row(speaking, max(1, height // rows - BORDER_LINES)))
        return Group(*parts)

    def _row(self, turns: list[Turn], lines: int | None = None) -> RenderableType:
        panels = [
            cards.card(turn, lines=lines, waiting=self._delays.get(turn["id"], ""))
            for turn in turns
        ]
        return cards.side_by_side(panels, self._console.width)


@contextmanager
def _no_control_echo(console: Console) -> Iterator[None]:
    """An echoed ^C would wrap the foot's last line, and leave its first on the screen."""
    before = None
    with suppress(termios.error, OSError):
        descriptor = console.file.fileno()
        # A job in the background would be stopped for changing the terminal.
        if os.tcgetpgrp(descriptor) == os.getpgrp():
            before = termios.tcgetattr(descriptor)
            quiet = [*before[:3], before[3] & ~termios.ECHOCTL, *before[4:]]
            termios.tcsetattr(descriptor, termios.TCSANOW, quiet)
    try:
        yield
    finally:
        with suppress(termios.error, OSError):
            if before and os.tcgetpgrp(descriptor) == os.getpgrp():
                termios.tcsetattr(descriptor, termios.TCSANOW, before)
