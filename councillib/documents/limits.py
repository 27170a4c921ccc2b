"""How much material may be brought to one discussion."""

import re
from collections.abc import Iterable
from typing import Protocol

from councillib.errors import CouncilError

MB = 1_000_000

MAX_FILES = 50_000
MAX_IMAGES = 20
MAX_LINKS = 20

MAX_FILE_BYTES = 100 * MB
# A plain file this large in a folder is a dump or a log. It can still be attached by name.
MAX_FOLDER_TEXT_BYTES = 10 * MB
MAX_LINK_BYTES = 50 * MB

# For all the uploads, or all the links, of one request.
MAX_UPLOAD_BYTES = 100 * MB
# Text counts by `weight_of`.
MAX_UPLOAD_TEXT = 30 * MB
# For a page that a seat fetches, as every seat may fetch one at once.
MAX_FETCHED_TEXT = 3 * MB
# For paths on the machine itself.
MAX_TOTAL_BYTES = 1_000 * MB
MAX_TOTAL_TEXT = 300 * MB

# An archive in a message in an archive is as deep as people go.
MAX_NESTING = 3
# What one Office document may unpack to, and the XML of its text.
MAX_UNPACKED_BYTES = 500 * MB
MAX_PART_BYTES = 50 * MB

CONVERSION_SECONDS = 60
# For all the conversions, table queries and decoding of this process together.
WORKING_MEMORY_BYTES = 260 * MB
CONVERSIONS_AT_ONCE = 2
# For one of the paths that a command was given, since no server shares that memory.
LOCAL_CONVERSION_MEMORY_BYTES = 2_000 * MB

# Every provider takes as many images of this size as may be attached, and every call copies them.
IMAGE_EDGE_PIXELS = 1_568
IMAGE_BYTES = 450_000


_BEYOND_LATIN = re.compile("[^\x00-\xff]")
_EMOJI = re.compile("[\U00010000-\U0010ffff]")


def weight_of(text: str) -> int:
    """Its bytes in UTF-8, or two thirds of its memory if that is more.

    Python gives every character of a text the room of its widest: four bytes, if it has an emoji.
    """
    if text.isascii():
        return len(text)
    size = sum(len(text[at : at + MB].encode(errors="replace")) for at in range(0, len(text), MB))
    width = 4 if _EMOJI.search(text) else 2 if _BEYOND_LATIN.search(text) else 1
    return max(size, weight_in_memory(len(text), width))


def weight_in_memory(characters: int, width: int) -> int:
    return characters * width * 2 // 3


class Weighed(Protocol):
    """A source, or the stored row of one."""

    @property
    def kind(self) -> str: ...
    @property
    def weight(self) -> int: ...
    @property
    def in_folder(self) -> bool: ...


def check_limits(sources: Iterable[Weighed], *, local: bool = False) -> None:
    """Refuse a discussion's sources, inherited and new, if they are too much together.

    `local` is for a command on the machine itself, whose named files may be as large as a folder.
    """
    listed = list(sources)
    check_count(len(listed))
    if sum(source.kind == "image" for source in listed) > MAX_IMAGES:
        raise too_much(f"{MAX_IMAGES} images")
    if not local:
        named = sum(source.weight for source in listed if not source.in_folder)
        check_text(named, MAX_UPLOAD_TEXT)
    check_text(sum(source.weight for source in listed), MAX_TOTAL_TEXT)


def check_count(files: int) -> None:
    if files > MAX_FILES:
        raise too_much(f"{MAX_FILES:,} files")


def check_text(weight: int, limit: int) -> None:
    if weight > limit:
        raise too_much(f"{limit / MB:g} MB of text (a file with emoji counts for more)")


class LimitError(CouncilError):
    """The whole request is too much, whichever file showed it."""


def too_much(limit: str) -> LimitError:
    return LimitError(f"That is more than the limit of {limit}. Attach only what matters most.")
