"""Material that a council can read."""

from dataclasses import dataclass, field
from typing import Literal

from settings_app.providers.contract import Image


@dataclass(frozen=True)
class Source:
    """`name` is a relative path, a file name or a URL. `size` counts the original's bytes."""

    name: str
    kind: Literal["file", "link", "image"]
    text: str = field(repr=False)
    size: int
    image: Image | None = None

    @property
    def lines(self) -> list[str]:
        """Numbered as an editor numbers them: `str.splitlines` breaks at more than newlines."""
        return self.text.removesuffix("\n").split("\n")


@dataclass(frozen=True)
class Reading:
    """`notices` say what was left out and why. `failures` repeats those about unread links."""

    sources: list[Source] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
