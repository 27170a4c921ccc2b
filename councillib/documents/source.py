"""Material that a council can read."""

import posixpath
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Literal

from councillib.providers.contract import Image
from councillib.text import printable


@dataclass(frozen=True)
class Sheet:
    """A spreadsheet's cells as comma-separated values, with row N of the sheet as record N.

    Numbers are unformatted, with a decimal point, and dates are in ISO form.
    """

    name: str
    csv: str = field(repr=False)


@dataclass(frozen=True)
class Source:
    """`name` is a relative path, a file name or a URL. `size` counts the original's bytes."""

    name: str
    kind: Literal["file", "link", "image"]
    text: str = field(repr=False)
    size: int
    image: Image | None = None
    sheets: tuple[Sheet, ...] = ()
    # Found in an attached folder, rather than named by the person.
    in_folder: bool = False

    @property
    def lines(self) -> list[str]:
        """Numbered as an editor numbers them: `str.splitlines` breaks at more than newlines."""
        return self.text.removesuffix("\n").split("\n")

    @property
    def line_count(self) -> int:
        return self.text.count("\n", 0, -1) + bool(self.text)


@dataclass(frozen=True)
class ReadResult:
    """`notices` say what was left out and why. `failures` repeats those about unread links."""

    sources: list[Source] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


def merge(*readings: ReadResult) -> ReadResult:
    """All as one, without repeats. A different source with a name that is taken gets a number."""
    by_name: dict[str, Source] = {}
    clashes: Counter[str] = Counter()
    for source in dict.fromkeys(source for reading in readings for source in reading.sources):
        name = source.name
        while name in by_name:
            clashes[source.name] += 1
            stem, suffix = posixpath.splitext(source.name)
            number = clashes[source.name] + 1
            name = (
                f"{source.name}#{number}" if source.kind == "link" else f"{stem}-{number}{suffix}"
            )
        by_name[name] = source if name == source.name else replace(source, name=name)
    return ReadResult(
        list(by_name.values()),
        [notice for reading in readings for notice in reading.notices],
        [failure for reading in readings for failure in reading.failures],
    )


def one_line(text: str) -> str:
    """File names may hold newlines and escape codes."""
    return printable(text).replace("\n", " ").replace("\t", " ")
