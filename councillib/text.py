"""Text that comes from files, people and models."""

import re
from collections.abc import Sequence

from councillib.errors import CouncilError

COLOUR_CODE = re.compile(r"\x1b\[[0-9;?]*+[A-Za-z]")
# Controls other than tab and newline, and halves of surrogate pairs, which no encoder accepts.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
# Where a spreadsheet could start a formula or a number. Some split cells at semicolons.
_NOT_PLAIN_TEXT = re.compile(r"^(?=[\W\d_])|(?<=;)(?=[\s\"]*[-=+@])")
# What people save, by region. Thai is left out, because a British file's £ passes for it.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (*range(1250, 1258), 932, 949)),
    *("gb18030", "big5", "euc-jp", "koi8-r", "iso-8859-2"),
)


def printable(text: str) -> str:
    """The text without what a terminal would obey or a database would refuse."""
    return _UNPRINTABLE.sub("", text)


def as_cell(text: str) -> str:
    """The text on one line, marked so that a spreadsheet takes no part of it for a formula."""
    return _NOT_PLAIN_TEXT.sub("'", " ".join(text.split()))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def first_few(names: Sequence[str], most: int = 10) -> str:
    """Lists the first names, and says how many more there are."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def decode(data: bytes, name: str) -> str:
    """Decode a file, leaving its line endings as they were."""
    return decode_with_encoding(data, name)[0]


def decode_with_encoding(data: bytes, name: str) -> tuple[str, str]:
    """Decode a file, and name its encoding unless that is Unicode, which is never a guess."""
    import chardet

    found = chardet.detect(
        data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS, no_match_encoding=None
    )
    if not (encoding := found["encoding"]):
        raise CouncilError(f"{name} is not text in a known encoding. Save it as UTF-8.")
    certain = encoding.lower().startswith(("utf", "ascii"))
    return data.decode(encoding, errors="replace"), "" if certain else encoding
