"""How much material may be brought to one discussion."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from councillib.errors import CouncilError

if TYPE_CHECKING:
    from councillib.documents.source import Source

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
MAX_UPLOAD_CHARS = 30_000_000
# For paths on the machine itself.
MAX_TOTAL_BYTES = 1_000 * MB
MAX_TOTAL_CHARS = 300_000_000

# An archive in a message in an archive is as deep as people go.
MAX_NESTING = 3
# What one Office document may unpack to, and the XML of its text.
MAX_UNPACKED_BYTES = 500 * MB
MAX_PART_BYTES = 50 * MB

CONVERSION_SECONDS = 60
# For all the conversions of this process together.
CONVERSION_MEMORY_BYTES = 400 * MB
CONVERSIONS_AT_ONCE = 2
# For one of the paths that a command was given, since no server shares that memory.
LOCAL_CONVERSION_MEMORY_BYTES = 2_000 * MB

# Every provider takes an image of this size as it is.
IMAGE_EDGE_PIXELS = 1_568
IMAGE_BYTES = 3 * MB


def check_limits(sources: Iterable["Source"], *, local: bool = False) -> None:
    """Refuse a discussion's sources, inherited and new, if they are too much together.

    `local` is for a command on the machine itself, whose named files may be as large as a folder.
    """
    listed = list(sources)
    check_count(len(listed))
    if sum(source.kind == "image" for source in listed) > MAX_IMAGES:
        raise too_much(f"{MAX_IMAGES} images")
    if not local:
        named = sum(source.characters for source in listed if not source.in_folder)
        check_characters(named, MAX_UPLOAD_CHARS)
    check_characters(sum(source.characters for source in listed), MAX_TOTAL_CHARS)


def check_count(files: int) -> None:
    if files > MAX_FILES:
        raise too_much(f"{MAX_FILES:,} files")


def check_characters(characters: int, limit: int) -> None:
    if characters > limit:
        raise too_much(f"{limit:,} characters of text")


class LimitError(CouncilError):
    """The whole request is too much, whichever file showed it."""


def too_much(limit: str) -> LimitError:
    return LimitError(f"That is more than the limit of {limit}. Attach only what matters most.")
