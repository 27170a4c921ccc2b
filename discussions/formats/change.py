"""A change under review: which lines it touches, and which words are its own."""

import codecs
import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

from unidiff.patch import PatchedFile, PatchSet

QUESTION = "Should this change be merged as it is?"


@dataclass(frozen=True)
class Change:
    name: str
    diff: str
    # False in a follow-up that only inherits it, and so may ask about anything.
    is_subject: bool = True

    @cached_property
    def patches(self) -> PatchSet:
        return PatchSet(self.diff)

    @cached_property
    def lines(self) -> dict[str, list[range]]:
        """Gives each file's hunks, as lines after the change or, if it was deleted, before."""
        lines: dict[str, list[range]] = {}
        for patch in self.patches:
            spans = [
                (hunk.target_start, hunk.target_length)
                if hunk.target_length
                else (hunk.source_start, hunk.source_length)
                for hunk in patch
            ]
            lines.setdefault(path_in(patch), []).extend(range(at, at + n) for at, n in spans)
        return lines

    def file_called(self, name: str) -> str | None:
        """Finds a file by its path, with or without a diff's prefix, or by the path's end."""
        for spelling in (name, re.sub(r"^(?:[ab.]?/)", "", name.replace("\\_", "_"))):
            if spelling in self.lines:
                return spelling
        endings = [path for path in self.lines if path.endswith(f"/{spelling}")]
        return endings[0] if len(endings) == 1 else None

    def place_of(self, diff_line: int) -> tuple[str, int] | None:
        """Returns the file and line that a line of the diff stands for."""
        for patch in self.patches:
            for hunk in patch:
                at = hunk.target_start
                for line in hunk:
                    at = line.target_line_no or at
                    if line.diff_line_no == diff_line:
                        return path_in(patch), at or line.source_line_no or 1
        return None

    def holds(self, words: str) -> bool:
        """Says whether these words are in the change, whatever their case and punctuation."""
        return _squeezed(words) in self._letters

    @cached_property
    def _letters(self) -> str:
        return _squeezed(self.diff)


def path_in(patch: PatchedFile) -> str:
    if not (path := patch.path).startswith('"'):
        return path
    # As git quotes a name.
    escaped = codecs.decode(path[1:-1].encode(), "unicode_escape")
    return " ".join(escaped.encode("latin-1", "replace").decode(errors="replace").splitlines())


def _squeezed(text: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold())
