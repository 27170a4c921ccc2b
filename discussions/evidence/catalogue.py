"""The names by which a turn may call a source."""

import re
from collections import defaultdict
from collections.abc import Sequence

from councillib.documents.source import Source
from discussions.evidence.matching import LETTER

_PATH = re.compile(rf"(?:{LETTER}|[_./\\-])+")
_NAME_END = re.compile(rf"(?<=\S)(?!{LETTER}|[_./\\-]{LETTER})")
_CHANGED_FILE = re.compile(r"^\+\+\+ (\S+)", re.MULTILINE)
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
        self._in_diffs = {
            path.rpartition("/")[2]
            for source in sources
            if not source.in_folder and "\n@@ " in source.text
            for path in _CHANGED_FILE.findall(source.text)
        }
        self.has_diff = bool(self._in_diffs)

    def called(self, name: str) -> Sequence[Source]:
        return self._by_name.get(_plain(name), [])

    def is_only_in_a_diff(self, name: str) -> bool:
        """Such a file is real, but its lines cannot be checked."""
        return not self.called(name) and _plain(name).rpartition("/")[2] in self._in_diffs

    def name_ending(self, text: str) -> str:
        """The longest ending that names a source, as names may hold spaces, or else any file."""
        endings = (text[first.start() :] for first in _NAME_START.finditer(text))
        known = next((name for name in endings if self._is_known(name)), "")
        return known or self._file_name(_UNKNOWN_NAME.search(text))

    def name_starting(self, text: str) -> str:
        beginnings = [text[: end.start()] for end in _NAME_END.finditer(text)]
        known = next((name for name in reversed(beginnings) if self._is_known(name)), "")
        return known or self._file_name(_PATH.match(text))

    def last_named(self, text: str) -> str:
        words = (word.rstrip(".") for word in reversed(_PATH.findall(text)))
        return next((word for word in words if self._is_known(word)), "")

    def _is_known(self, name: str) -> bool:
        return _plain(name) in self._by_name and not name.isdigit()

    def _file_name(self, found: re.Match[str] | None) -> str:
        name = found[0].rstrip(".") if found else ""
        suffix = _suffix(name)
        return name if suffix.isalpha() and suffix in self._suffixes else ""


def _plain(name: str) -> str:
    return name.replace("\\_", "_").replace("\\", "/").removeprefix("./")


def _suffix(name: str) -> str:
    _, dot, suffix = name.rpartition(".")
    return suffix.lower() if dot else ""
