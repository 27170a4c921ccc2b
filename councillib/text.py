"""Text that comes from files, people and models."""

import re

from councillib.errors import CouncilError

# Controls other than tab and newline, and halves of surrogate pairs, which no encoder accepts.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """The text without what a terminal would obey or a database would refuse."""
    return _UNPRINTABLE.sub("", text)


def decode(data: bytes, name: str) -> str:
    """A file's text, from Unicode or Windows-1252, with its line endings as they were."""
    from charset_normalizer import from_bytes

    # Left to choose among all code pages, it misreads most short files that have one accent.
    matches = from_bytes(
        data,
        cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"],
        threshold=0.5,
        preemptive_behaviour=False,
    )
    # Almost any bytes are valid Windows-1252, while valid Unicode is no accident.
    match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    if match is None:
        raise CouncilError(f"{name} is not text in a known encoding. Save it as UTF-8.")
    return str(match)
