"""Where a turn names a file and a line."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from councillib.documents.source import Source
from discussions.evidence.matching import LETTER

_LONGEST_NAME = 400
_LINES = re.compile(rf":L?(\d{{1,9}}+)(?:[-–]L?(\d{{1,9}}+))?+(?!{LETTER}|\.\d)")
_NAME_START = re.compile(rf"(?<!{LETTER})(?<![./\\-])(?<!\w_)\S")
_UNKNOWN_NAME = re.compile(rf"(?<![./\\@:-])(?<!{LETTER})(?:{LETTER}|[_./\\-])++\Z")
# Tells an invented file from a host and its port, which look alike.
_FILE_SUFFIXES = frozenset(
    re.findall(
        r"\w+",
        """c cc cfg conf cpp cs css csv dart doc docx epub ex go h hpp htm html ini ipynb java js
        json jsx kt lock log lua md mjs pdf php pptx proto py pyi r rb rs rst scala scss sh sql
        svelte swift tex tf toml ts tsv tsx txt vue xls xlsx xml yaml yml""",
    )
)


@dataclass(frozen=True)
class Reference:
    """`candidates` are the sources that the name could mean: none if it is invented."""

    start: int
    end: int
    name: str
    line: int
    end_line: int
    candidates: Sequence[Source]


class Catalogue:
    """Sources by their names, and by the shorter forms that leave out leading folders."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._by_name: dict[str, list[Source]] = defaultdict(list)
        for source in sources:
            rest = source.name if source.kind == "file" else ""
            while rest := rest.partition("/")[2]:
                # Without a dot or a slash, "redis" in redis:6379 could be taken for bin/redis.
                if "." in rest or "/" in rest or rest[0].isupper():
                    self._by_name[rest].append(source)
        self._by_name.update({source.name: [source] for source in sources})
        self._suffixes = _FILE_SUFFIXES | {_suffix(s.name) for s in sources if s.kind == "file"}

    def references_in(self, text: str, start: int, end: int) -> Iterator[Reference]:
        for lines in _LINES.finditer(text, start, end):
            before = text[max(start, lines.start() - _LONGEST_NAME) : lines.start()]
            if name := self._known_name(before) or self._invented_name(before):
                yield Reference(
                    lines.start() - len(name),
                    lines.end(),
                    name,
                    int(lines[1]),
                    int(lines[2] or lines[1]),
                    self._by_name.get(_plain(name), []),
                )
            start = lines.end()

    def _known_name(self, before: str) -> str:
        """The longest ending that names a source, since names may hold spaces."""
        endings = (before[first.start() :] for first in _NAME_START.finditer(before))
        return next((n for n in endings if _plain(n) in self._by_name and not n.isdigit()), "")

    def _invented_name(self, before: str) -> str:
        found = _UNKNOWN_NAME.search(before)
        suffix = _suffix(found[0]) if found else ""
        return found[0] if found and suffix.isalpha() and suffix in self._suffixes else ""


def _plain(name: str) -> str:
    return name.replace("\\_", "_").replace("\\", "/").removeprefix("./")


def _suffix(name: str) -> str:
    _, dot, suffix = name.rpartition(".")
    return suffix.lower() if dot else ""
