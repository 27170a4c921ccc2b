"""Finds the keys that a .env file or shell script assigns, without running any of it."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from councillib.errors import CouncilError
from councillib.text import decode

# Where a backend has several variables, the first that is set wins.
KEY_VARIABLES = {
    "ANTHROPIC_API_KEY": "anthropic",
    "OPENAI_API_KEY": "openai",
    "GOOGLE_API_KEY": "google",
    "GEMINI_API_KEY": "google",
}
SCANNED_VARIABLES = KEY_VARIABLES | {"GOOGLE_GEMINI_API_KEY": "google"}
LARGEST_FILE = 1_000_000
LONGEST_KEY = 1000

# Only after a command, as in fish's `set -gx NAME value`, may a space take the place of `=`.
_ASSIGNMENT = re.compile(
    rf"""\s*(?:(?P<command>export|declare|typeset|readonly|setenv|setx?)(?:\s+--?\w+)*\s+|\$env:)?
        (?P<quote>["']?)(?P<variable>{"|".join(SCANNED_VARIABLES)})(?P<closed>["']?)
        (?:\s*[=:]\s*|(?(command)\s+|(?!)))(?P<value>.*)""",
    re.IGNORECASE | re.VERBOSE,
)
_NOT_A_KEY = re.compile(
    r"""[$`(<>{}\[%*] | ^\# | :// | \.\.\. | x{5} | [-_]x+$ | ^(sk-(ant-|proj-)?|none|null|x+)$
        | (^|[-_])(your|here|change[-_]?me|replace|placeholder|todo)($|[-_])""",
    re.IGNORECASE | re.VERBOSE,
)


@dataclass(frozen=True)
class Assignment:
    variable: str
    key: str = field(repr=False)
    line: int


def is_sendable(key: str) -> bool:
    """Whether it fits in an HTTP header as one word."""
    return len(key) <= LONGEST_KEY and re.fullmatch("[!-~]+", key) is not None


def looks_like_key(value: str) -> bool:
    return is_sendable(value) and not _NOT_A_KEY.search(value)


def read_assignments(path: Path) -> list[Assignment]:
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise CouncilError(f"Cannot read {path}: {error.strerror}.") from error
    if len(data) > LARGEST_FILE:
        raise CouncilError(f"{path} is over 1 MB. Put the keys in a smaller file.")
    return list(assignments(decode(data, str(path))))


def assignments(text: str) -> Iterator[Assignment]:
    for number, line in enumerate(text.splitlines(), start=1):
        if match := _ASSIGNMENT.match(line):
            # Windows quotes the whole assignment: set "NAME=value".
            opening = "" if match["closed"] else match["quote"]
            value = _first_word(opening + match["value"])
            if looks_like_key(value):
                yield Assignment(match["variable"].upper(), value, number)


def _first_word(text: str) -> str:
    words = shlex.shlex(re.sub("[“”‘’]", '"', text), posix=True, punctuation_chars=";&")
    words.whitespace_split = True
    words.whitespace += "\xa0"
    words.commenters = ""
    try:
        return next(words, "").strip().strip(";&")
    except ValueError:
        return ""
