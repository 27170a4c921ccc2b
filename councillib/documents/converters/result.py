"""What a converter is given, what it gives back, and how that reaches the parent process."""

import json
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count, groupby
from typing import IO, NamedTuple

from councillib.documents.limits import weight_of
from councillib.text import first_few

INDEX = "index.json"

PROTECTED = "is protected by a password. Save a copy without one."
DAMAGED = "is damaged, or is not the kind of file that its name says. Save it again."
NOT_READABLE = (
    "is not a kind of file that can be read. "
    "Save it as UTF-8 text, PDF, Word, PowerPoint, Excel, EPUB, PNG or JPEG."
)
NO_MENUS = "was read without its menus."
TOO_COMPLEX = "is too large or complex to read. Split it, or save it in a simpler form."


class UnreadableError(Exception):
    """The message continues a sentence that begins with the file's name."""


class Bounds(NamedTuple):
    memory_bytes: int
    seconds: int
    characters: int
    pictures: int


class Picture(NamedTuple):
    """`label` is "page 3", "picture 2", or empty if the file is the picture."""

    label: str
    media_type: str
    data: bytes


@dataclass
class Converted:
    """Each notice continues a sentence that begins with the file's name."""

    text: str = ""
    notices: list[str] = field(default_factory=list)
    sheets: list[tuple[str, str]] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    members: Iterable[tuple[str, bytes]] = ()

    def note_pictures(self, *, unsent: Sequence[int], unread: Sequence[int] = ()) -> None:
        """Name the pictorial pages that found no room, and the other pages that have pictures."""
        if unsent:
            self.notices.append(
                "has scanned or pictorial pages past the limit of images, which were not sent: "
                f"{ranges(unsent)}. Run it through OCR, or attach the pages that matter."
            )
        if unread:
            self.notices.append(
                f"has pictures or drawings, which were not read, on these pages: {ranges(unread)}."
            )


def save(converted: Converted, output: IO[bytes], bounds: Bounds) -> None:
    """Write an archive with the text, an index, and an entry for each thing that the index names.

    The parent can then take one thing at a time, and leave unread what is too large.
    """
    numbers = count()
    with zipfile.ZipFile(output, "w") as archive:

        def entry(data: str | bytes) -> str:
            name = str(next(numbers))
            archive.writestr(name, _encoded(data) if isinstance(data, str) else data)
            return name

        characters = sum(map(weight_of, [converted.text, *(csv for _, csv in converted.sheets)]))
        if characters > bounds.characters:
            converted = Converted()
        archive.writestr("text", _encoded(converted.text))
        index = {
            "characters": characters,
            "sheets": [(name, entry(csv)) for name, csv in converted.sheets],
            "pictures": [(label, kind, entry(data)) for label, kind, data in converted.pictures],
            "members": [(name, entry(data)) for name, data in converted.members],
            "notices": converted.notices,
        }
        archive.writestr(INDEX, json.dumps(index))


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")


def ranges(numbers: Sequence[int]) -> str:
    """List rising numbers briefly, as "1, 4-7"."""
    runs = [
        [number for _, number in run]
        for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    ]
    return first_few([f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs])


def guessed(encoding: str) -> str:
    return f"was read as {encoding}. If its letters are wrong, save it as UTF-8."
