"""The view for a pipe or a file: each turn whole, as it ends."""

import os
import sys
from collections.abc import Callable
from typing import Self

from discussions.engine.events import Event, TurnEnded, TurnStarted, TurnWaiting
from discussions.models import Discussion, Turn
from discussions.terminal import remarks

# In seconds. Most runs with sources wait a moment for a provider's cache.
SHORTEST_WAIT_SAID = 5


class PlainView:
    def __init__(
        self, discussion: Discussion, say: Callable[[str], None], warn: Callable[[str], None]
    ) -> None:
        self._discussion, self._say, self._warn = discussion, say, warn
        self._names: dict[int, str] = {}
        self._divider = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        pass

    def __call__(self, event: Event) -> None:
        match event:
            case TurnStarted(turn):
                self._names[turn.pk] = turn.name
            case TurnWaiting(turn_id, _, seconds) if seconds >= SHORTEST_WAIT_SAID:
                self._warn(f"{self._names[turn_id]}: {remarks.waiting(event)}")
            case TurnEnded(turn) if remarks.is_worth_showing(turn):
                self._ended(turn)

    def _ended(self, turn: Turn) -> None:
        lines = []
        divider = remarks.divider(turn, self._discussion)
        if divider and divider != self._divider:
            self._divider = divider
            lines += [f"== {divider} ==", ""]
        lines.append(f"{remarks.speaker(turn)}:")
        lines += [f"  ({call['summary']})" for call in turn.tool_calls]
        lines += [turn.text] if turn.text else []
        lines += [f"  ({warning})" for warning in remarks.warnings(turn)]
        self.show("\n".join(lines))

    def show(self, markdown: str) -> None:
        try:
            self._say(f"{markdown}\n\n")
            sys.stdout.flush()
        except BrokenPipeError:
            # The reader, such as `head`, has gone. The discussion goes on, to write its files.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
