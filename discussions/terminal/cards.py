"""Turns as Rich renderables. Nothing that a model wrote is read as markup or as a control."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.panel import Panel
from rich.segment import Segment
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from councillib.text import printable
from discussions.formats.answers import Answer
from discussions.formats.values import Kind, TurnStatus
from discussions.terminal import remarks
from discussions.terminal.prose import markdown, typed
from discussions.transcript.shape import Turn

__all__ = ["WIDEST_CARD", "card", "columns_for", "markdown", "side_by_side", "typed"]

COLOURS = ("cyan", "magenta", "green", "yellow", "blue", "red")
NARROWEST_CARD = 36
WIDEST_CARD = 100
_SPINNER = Spinner("dots", style="dim")


@dataclass(frozen=True)
class _Tail:
    """The last lines only, so that a turn in progress always fits on the screen."""

    content: RenderableType
    lines: int

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for line in console.render_lines(self.content, options.update(height=None))[-self.lines :]:
            yield from line
            yield Segment.line()


def card(turn: Turn, *, lines: int | None = None, waiting: str = "") -> Panel:
    kind, text, status = turn["kind"], turn["content"], turn["status"]
    quiet = kind in (Kind.ROUND_SUMMARY, Kind.INTERJECTION, Kind.CONCLUSION)
    colour = "bright_black" if quiet else COLOURS[((turn["seat"] or 1) - 1) % len(COLOURS)]
    parts: list[RenderableType] = [_line(f"› {c['summary']}", "dim") for c in turn["toolCalls"]]
    if Kind(kind).is_typed:
        parts.append(typed(text))
    elif text:
        parts.append(markdown(text, last_blocks=lines or 0))
    if status != TurnStatus.RUNNING:
        style = "red" if status == TurnStatus.FAILED else "yellow"
        parts += [_line(warning, style) for warning in remarks.warnings(turn)]
    elif not text:
        parts += [_line(waiting, "yellow")] if waiting else []
        parts.append(_SPINNER)
    body: RenderableType = _Tail(Group(*parts), lines) if lines else Group(*parts)
    title = _line(remarks.speaker(turn), "bold default" if quiet else f"bold {colour}")
    answer = Answer.of(turn["data"])
    chip = _line(str(answer), f"reverse {colour}") if answer else None
    return Panel(body, title=title, title_align="left", subtitle=chip, border_style=colour)


def columns_for(count: int, width: int) -> int:
    """As many as fit, spread evenly over the rows that are needed."""
    rows = -(-count // max(1, width // NARROWEST_CARD))
    return -(-count // rows)


def side_by_side(cards: Sequence[Panel], width: int) -> Table:
    columns = columns_for(len(cards), width)
    grid = Table.grid()
    for _ in range(columns):
        grid.add_column(width=min(WIDEST_CARD, width // columns), overflow="fold")
    for start in range(0, len(cards), columns):
        grid.add_row(*cards[start : start + columns])
    return grid


def _line(text: str, style: str) -> Text:
    return Text(printable(text), style=style)
