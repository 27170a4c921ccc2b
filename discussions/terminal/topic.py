"""The TOPIC argument: text, a file, or standard input."""

import os
import re
from pathlib import Path

from councillib.documents.files import read_paths
from councillib.errors import CouncilError
from councillib.paths import typed_path
from councillib.text import decode
from discussions.start.proposal import MAX_TOPIC_CHARACTERS
from discussions.terminal import stdin

_START = r"(?:\.{0,2}[/\\]|~[/\\]|[A-Za-z]:\\)"
_ENDING = r"\.(?:md|markdown|txt|text|rst|pdf|docx|html|json|csv)"
_PLAINLY_A_PATH = re.compile(
    rf"\.\.?|~|{_START}\S*|{_START}.*{_ENDING}|[^\s:]+{_ENDING}", re.IGNORECASE
)
# Enough for the longest topic in any encoding.
_MOST_BYTES = 4 * MAX_TOPIC_CHARACTERS + 4


def read_topic(argument: str) -> tuple[str, str]:
    """Returns the topic, and whether it was given `inline` or as a `file`."""
    if argument in stdin.SPELLINGS:
        return _from_bytes(stdin.stream().read(_MOST_BYTES + 1), "Standard input"), "inline"
    # Unlike pathlib, os.path takes a whole paragraph as a name without raising.
    path = typed_path(argument)
    if os.path.isfile(path):  # noqa: PTH113
        [source] = read_paths([path]).sources
        if source.image:
            raise CouncilError(f"{argument} is an image. Ask a question and pass it with --attach.")
        return source.text, "file"
    # What a shell makes of `<(command)`.
    if os.path.exists(path) and Path(path).is_fifo():  # noqa: PTH110
        with Path(path).open("rb") as pipe:
            return _from_bytes(pipe.read(_MOST_BYTES + 1), argument), "file"
    if not _PLAINLY_A_PATH.fullmatch(argument):
        return argument, "inline"
    if os.path.isdir(path):  # noqa: PTH112
        raise CouncilError(f"{argument} is a folder. Ask a question and pass it with --attach.")
    raise CouncilError(
        f"There is no file {argument}. Check the path, or write the topic as a question."
    )


def _from_bytes(data: bytes, name: str) -> str:
    if len(data) > _MOST_BYTES:
        raise CouncilError(f"{name} is too long for a topic. Save it, and pass it with --attach.")
    return decode(data, name)
