"""Material that a council can read."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from councillib.documents import limits
from councillib.providers.contract import Image
from councillib.text import printable

_PICTURED_PAGE = re.compile(r" (?:page|picture) \d+(?:-\d+)?$")
_STRIDE = 10_000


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
    kind: Literal["file", "link", "image", "change"]
    text: str = field(repr=False)
    size: int
    image: Image | None = None
    sheets: tuple[Sheet, ...] = ()
    # Found in an attached folder, rather than named by the person.
    in_folder: bool = False

    @property
    def line_count(self) -> int:
        """As an editor counts them: `str.splitlines` breaks at more than newlines."""
        return self.text.count("\n", 0, -1) + bool(self.text)

    @cached_property
    def weight(self) -> int:
        """What it counts for against the limits on text."""
        return sum(map(limits.weight_of, [self.text, *(sheet.csv for sheet in self.sheets)]))

    def offset(self, line: int) -> int:
        """Where a line starts, or the text's length if there is no such line."""
        text, at, left = self.text, 0, line - 1
        while at < len(text) and (passed := text.count("\n", at, at + _STRIDE)) < left:
            at, left = at + _STRIDE, left - passed
        if at >= len(text):
            return len(text)
        for _ in range(left):
            at = text.index("\n", at) + 1
        return at

    def lines_from(self, first: int) -> Iterator[str]:
        """Yields lines one at a time, since a list of them can take twenty times the text."""
        text, at = self.text, self.offset(first)
        while at < len(text):
            end = text.find("\n", at) % (len(text) + 1)
            yield text[at:end]
            at = end + 1


@dataclass(frozen=True)
class ReadResult:
    """`notices` say what was left out and why. `failures` repeats those about unread links."""

    sources: list[Source] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


def merge(*readings: ReadResult) -> ReadResult:
    """Join readings, without repeats. A different source whose name is taken gets a number.

    Pictures of pages give way to images that were attached, so that the limit on images holds.
    """
    by_name: dict[str, Source] = {}
    clashes: Counter[str] = Counter()
    for source in _distinct([source for reading in readings for source in reading.sources]):
        name = source.name
        while name in by_name:
            clashes[source.name] += 1
            stem, suffix = posixpath.splitext(source.name)
            number = clashes[source.name] + 1
            name = (
                f"{source.name}#{number}" if source.kind == "link" else f"{stem}-{number}{suffix}"
            )
        by_name[name] = source if name == source.name else replace(source, name=name)
    notices = [notice for reading in readings for notice in reading.notices]
    if surplus := _surplus_pages(list(by_name.values())):
        notices.append(f"Left out pictures past the limit of images: {', '.join(surplus)}.")
    return ReadResult(
        [source for name, source in by_name.items() if name not in surplus],
        notices,
        [failure for reading in readings for failure in reading.failures],
    )


def _distinct(sources: list[Source]) -> list[Source]:
    """Drop repeats. What is both named and in a folder counts as named."""
    distinct: dict[tuple[object, ...], Source] = {}
    for source in sources:
        key = (source.name, source.kind, source.text, source.image, source.sheets)
        if key not in distinct or not source.in_folder:
            distinct[key] = source
    return list(distinct.values())


def _surplus_pages(sources: list[Source]) -> list[str]:
    images = [source for source in sources if source.kind == "image"]
    pages = [image for image in images if _PICTURED_PAGE.search(image.name)]
    room = max(0, limits.MAX_IMAGES - (len(images) - len(pages)))
    return [page.name for page in sorted(pages, key=lambda page: page.in_folder)[room:]]


def one_line(text: str) -> str:
    """File names may hold newlines and escape codes."""
    return printable(text).replace("\n", " ").replace("\t", " ")
