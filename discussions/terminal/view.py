"""What a running discussion tells a command's display, whether it runs here or on a server."""

from collections.abc import Callable
from typing import Self

from discussions.transcript import shape


class View:
    """Shows nothing but notes. Turns are the export's entries, and are the view's to change."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        pass

    def started(self, turn: shape.Turn) -> None:
        pass

    def text(self, turn_id: int, so_far: str) -> None:
        pass

    def restarted(self, turn_id: int, reason: str) -> None:
        """The text so far is void."""

    def waiting(self, turn_id: int, reason: str, seconds: float) -> None:
        pass

    def used_tool(self, turn_id: int, summary: str) -> None:
        pass

    def ended(self, turn: shape.Turn) -> None:
        """An interjection may end without having started."""

    def note(self, text: str) -> None:
        """Says something of the command's own. Any thread may call it."""
        self._warn(text)

    def show(self, markdown: str) -> None:
        pass
