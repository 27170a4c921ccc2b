"""The view for a pipe or a file: each turn whole, as it ends."""

from collections.abc import Callable

from discussions.formats.values import Format
from discussions.terminal import remarks
from discussions.terminal.view import View
from discussions.transcript import shape

# In seconds. Most runs with sources wait a moment for a provider's cache.
SHORTEST_WAIT_SAID = 5


class PlainView(View):
    def __init__(
        self, format: Format, say: Callable[[str], None], warn: Callable[[str], None]
    ) -> None:
        super().__init__(warn)
        self._format, self._say = format, say
        self._names: dict[int, str] = {}
        self._divider = ""

    def started(self, turn: shape.Turn) -> None:
        self._names[turn["id"]] = turn["councilorName"]

    def waiting(self, turn_id: int, reason: str, seconds: float) -> None:
        if seconds >= SHORTEST_WAIT_SAID:
            self.note(f"{self._names[turn_id]}: {remarks.waiting(reason, seconds)}")

    def ended(self, turn: shape.Turn) -> None:
        if not remarks.is_worth_showing(turn):
            return
        lines = []
        divider = remarks.divider(turn, self._format)
        if divider and divider != self._divider:
            self._divider = divider
            lines += [f"== {divider} ==", ""]
        lines.append(f"{remarks.speaker(turn)}:")
        lines += [f"  ({call['summary']})" for call in turn["toolCalls"]]
        lines += filter(None, [turn["content"]])
        lines += [f"  ({warning})" for warning in remarks.warnings(turn)]
        self.show("\n".join(lines))

    def show(self, markdown: str) -> None:
        self._say(f"{markdown}\n\n")
