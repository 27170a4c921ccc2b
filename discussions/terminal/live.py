"""The view for a terminal: running turns stream at the foot, and finished ones scroll above."""

import asyncio
import sys
from typing import Self, assert_never

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.rule import Rule
from rich.text import Text

from discussions.engine.events import (
    Event,
    RunEnded,
    TextAdded,
    ToolUsed,
    TurnEnded,
    TurnRestarted,
    TurnStarted,
    TurnWaiting,
)
from discussions.formats.values import Kind, TurnStatus
from discussions.models import Discussion, Turn
from discussions.terminal import cards, remarks
from discussions.terminal.questions import Interview

SUMMARY_LINES = 4
BORDER_LINES = 2


class LiveView:
    def __init__(self, discussion: Discussion, *, can_ask: bool = False) -> None:
        self._discussion, self._can_ask = discussion, can_ask
        self._interview: asyncio.Task[None] | None = None
        self._seats = {seat.pk: seat.number for seat in discussion.seats.all()}
        self._console = Console()
        # Replaced, never changed, because Rich's timer reads them from its own thread.
        self._speaking: tuple[Turn, ...] = ()
        self._summing_up: tuple[Turn, ...] = ()
        self._delays: dict[int, str] = {}
        self._divider = ""
        self._live = Live(
            console=self._console, get_renderable=self._foot, transient=True, refresh_per_second=8
        )

    def __enter__(self) -> Self:
        self._live.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._live.stop()
        self._print_speakers()

    def __call__(self, event: Event) -> None:
        match event:
            case TurnStarted(turn):
                self._started(turn)
            case TurnRestarted(turn_id, reason):
                self._delays[turn_id] = reason
            case TurnWaiting(turn_id):
                self._delays[turn_id] = remarks.waiting(event)
            case TextAdded(turn_id):
                self._delays.pop(turn_id, None)
            case TurnEnded(turn):
                self._ended(turn)
            case ToolUsed() | RunEnded():
                pass  # The next refresh reads the turn itself.
            case _:
                assert_never(event)

    def show(self, markdown: str) -> None:
        self._console.print(
            cards.markdown(markdown), "", width=min(self._console.width, cards.WIDEST_CARD)
        )

    def _started(self, turn: Turn) -> None:
        if turn.seat_id not in self._seats and turn.seat:
            self._seats[turn.seat.pk] = turn.seat.number
        if turn.kind == Kind.ANSWERS and self._can_ask:
            self._live.stop()
            self._interview = asyncio.create_task(Interview(self._discussion, _write).hold())
        elif turn.kind in (Kind.ROUND_SUMMARY, Kind.CONCLUSION):
            self._summing_up += (turn,)
        elif divider := remarks.divider(turn, self._discussion):
            if divider != self._divider:
                self._divider = divider
                self._print(Rule(Text(divider, style="bold"), style="bright_black"))
            self._speaking += (turn,)

    def _ended(self, turn: Turn) -> None:
        self._summing_up = tuple(other for other in self._summing_up if other.pk != turn.pk)
        if turn.kind == Kind.ANSWERS and self._interview:
            self._interview.cancel()
            _write("\n")
            self._live.start()
        elif turn in self._speaking:
            if all(other.status != TurnStatus.RUNNING for other in self._speaking):
                self._print_speakers()
        elif turn.kind in (Kind.ROUND_SUMMARY, Kind.INTERJECTION) and remarks.is_worth_showing(
            turn
        ):
            self._print(self._row([turn]))

    def _print_speakers(self) -> None:
        turns, self._speaking = list(filter(remarks.is_worth_showing, self._speaking)), ()
        if turns:
            self._print(self._row(turns))

    def _print(self, renderable: RenderableType) -> None:
        if self._live.is_started:
            # Otherwise the foot is drawn again as it last was, with the turns that just left it.
            self._live.refresh()
        self._console.print(renderable)

    def _foot(self) -> RenderableType:
        speaking, summing_up = list(self._speaking), self._summing_up
        summaries = [turn for turn in summing_up if turn.kind == Kind.ROUND_SUMMARY]
        speaking += [turn for turn in summing_up if turn.kind == Kind.CONCLUSION]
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
            cards.card(
                turn,
                self._seats.get(turn.seat_id or 0, 1),
                lines=lines,
                waiting=self._delays.get(turn.pk, ""),
            )
            for turn in turns
        ]
        return cards.side_by_side(panels, self._console.width)


def _write(text: str) -> None:
    sys.stdout.write(text)
    sys.stdout.flush()
