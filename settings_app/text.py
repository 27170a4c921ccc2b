"""Text that comes from files, people and models."""

import re

from settings_app.errors import CouncilError

# Controls other than tab and newline, and halves of surrogate pairs, which no encoder accepts.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """The text without what a terminal would obey or a database would refuse."""
    return _UNPRINTABLE.sub("", text)


def decode(data: bytes, name: str) -> str:
    """A file's text, whatever its encoding, with its line endings as they were."""
    from charset_normalizer import from_bytes

    match = from_bytes(data).best()
    if match is None:
        raise CouncilError(f"{name} is not text in a known encoding. Save it as UTF-8.")
    return str(match)
