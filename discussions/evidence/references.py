"""Where a turn names a place in a source: a line, a page or a cell."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from councillib.documents.places import cell_line, has_pages, has_sheets, page_lines
from councillib.documents.source import Source
from discussions.evidence.catalogue import Catalogue
from discussions.evidence.matching import LETTER

Lines = tuple[int, int]

_LONGEST_NAME = 400
_LONGEST_SHEET_NAME = 33
# Among more sources than this, a line without a name could be anywhere.
_MOST_GUESSED = 200
_END = rf"(?!{LETTER}|[.,]\d|%)"
_NUMBER = r"(?:\d{1,3}(?:,\d{3}){1,2}(?!\d)|\d{1,9}+)"
_PLACE = re.compile(
    rf":L?(?P<first>\d{{1,9}}+)(?:[-–]L?(?P<last>\d{{1,9}}+))?+(?!{LETTER}|\.\d)"
    rf"|(?<![\w/.-])(?i:(?P<unit>lines?|pages?|slides?)[ \xa0]|pp?\.[ \xa0]?)"
    rf"(?P<from>{_NUMBER})(?:(?:[-–]| to )(?P<to>{_NUMBER}))?{_END}"
    rf"|(?<=[\w'’)])!(?P<cell>\$?[A-Z]{{0,3}}\$?\d{{1,7}})(?::(?P<corner>\$?[A-Z]{{1,3}}\$?\d{{1,7}}))?{_END}"
)
_OF = re.compile(r"[*_]* (?:of|in|from) (?:(?:the|your|this|that) )?[`*“\"']*")
_SOME_SOURCE = re.compile(
    r"(?:attach\w+|file|document|report|pdf|source|contract|paper|deck|log|csv|lease|manual)\b",
    re.IGNORECASE,
)
# "Page 1 of Google" and "line 2 of my example" are somewhere else.
_ELSEWHERE = re.compile(r"[*_]* (?:of(?! \d)|above|below|in (?:my|our))\b")
_OTHER_LINE = re.compile(
    r"(?:product(?:ion)?|assembly|bottom|top|budget|metro|subway|bus|tram|address|form \w+,?) \Z",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Reference:
    """`places` has the lines in each source that it could mean, and `problem` why there is none.

    One that `is_vague` names no source, so it is no fault that several have such a place.
    """

    start: int
    end: int
    name: str
    places: Mapping[str, Lines]
    problem: str
    is_vague: bool = False


class References:
    """Finds the references in one turn."""

    def __init__(self, text: str, sources: Sequence[Source]) -> None:
        self._text, self._sources = text, sources
        self._catalogue = Catalogue(sources)
        self._line_count = cache(lambda source: source.line_count)
        self._paged = list(filter(has_pages, sources))
        self._books = list(filter(has_sheets, sources))
        # A line without a name may be one of the turn's own code.
        self._own_lines = sum(code.count("\n") for code in text.split("```")[1::2])

    def between(self, start: int, end: int) -> Iterator[Reference]:
        while match := _PLACE.search(self._text, start, end):
            before = self._text[max(start, match.start() - _LONGEST_NAME) : match.start()]
            if match["first"]:
                reference = self._with_colon(match, before)
            elif match["cell"]:
                reference = self._cell(match, before)
            else:
                after = self._text[match.end() : min(end, match.end() + _LONGEST_NAME)]
                reference = self._in_words(match, before, after)
            if reference:
                yield reference
            start = match.end()

    def _with_colon(self, match: re.Match[str], before: str) -> Reference | None:
        name = self._catalogue.name_ending(before)
        if not name or self._catalogue.is_only_in_a_diff(name):
            return None
        span = int(match["first"]), int(match["last"] or match["first"])
        sources = self._catalogue.called(name)
        places = _places(sources, lambda source: self._lines(source, *span))
        problem = f"{name} has no such line." if sources else f"No source is called {name}."
        return Reference(match.start() - len(name), match.end(), name, places, problem)

    def _in_words(self, match: re.Match[str], before: str, after: str) -> Reference | None:
        first, last = (
            int(n.replace(",", "")) for n in (match["from"], match["to"] or match["from"])
        )
        unit = (match["unit"] or "page").lower().removesuffix("s")
        name = self._name_beside(before, after)
        if name is None or self._catalogue.is_only_in_a_diff(name):
            return None
        if name and not self._catalogue.called(name):
            return Reference(*match.span(), name, {}, f"No source is called {name}.")
        sources = self._catalogue.called(name) if name else self._sources
        if unit == "line":
            # The lines of a diff have the numbers of the files that it changes, too.
            is_doubtful = self._catalogue.has_diff or last <= self._own_lines
            if not name and (is_doubtful or _OTHER_LINE.search(before[-30:])):
                return None
        else:
            # A Word file has pages, but its text does not show where.
            sources = (
                [source for source in sources if source in self._paged] if name else self._paged
            )
        if not 0 < len(sources) <= _MOST_GUESSED:
            return None
        find = self._lines if unit == "line" else _pages
        places = _places(sources, lambda source: find(source, first, last))
        holder = name or (sources[0].name if len(sources) == 1 else "")
        problem = f"{holder} has no such {unit}." if holder else f"No source has such a {unit}."
        return Reference(*match.span(), name, places, problem, is_vague=not name)

    def _name_beside(self, before: str, after: str) -> str | None:
        """Empty if no source is named, and None if the place is said to be in something else."""
        if of := _OF.match(after):
            if name := self._catalogue.name_starting(after[of.end() :]):
                return name
            if _SOME_SOURCE.match(after, of.end()):
                return ""
        if _ELSEWHERE.match(after):
            return None
        adjacent = self._catalogue.name_ending(before.rstrip(" ,:(`*”\"'"))
        return adjacent or self._catalogue.last_named(re.split(r"[.!?]\s|\n", before)[-1])

    def _cell(self, match: re.Match[str], before: str) -> Reference | None:
        if not self._books:
            return None
        # A sheet's name may hold spaces, and models often leave out its quotation marks.
        tail = before[-_LONGEST_SHEET_NAME:]
        names = [tail[each.start() :] for each in re.finditer(r"(?<!\w)['\w]", tail)]
        for name in names:
            if places := self._cells(name, match["cell"], match["corner"] or match["cell"]):
                return Reference(match.start() - len(name), match.end(), name, places, "", True)
        if not names or match["cell"].isdigit():
            return None
        quoted = [name for name in names if re.fullmatch("'.+'", name)]
        name = (quoted or names)[-1]
        return Reference(
            match.start() - len(name), match.end(), name, {}, "No sheet has this cell."
        )

    def _cells(self, sheet: str, cell: str, corner: str) -> dict[str, Lines]:
        def find(source: Source) -> Lines | None:
            # A range may run on past the last row that is filled.
            first = cell_line(source, sheet, cell)
            return (first, max(first, cell_line(source, sheet, corner) or 0)) if first else None

        return _places(self._books[:_MOST_GUESSED], find)

    def _lines(self, source: Source, first: int, last: int) -> Lines | None:
        return (first, last) if 1 <= first <= last <= self._line_count(source) else None


def _pages(source: Source, first: int, last: int) -> Lines | None:
    start, end = page_lines(source, first), page_lines(source, last)
    return (start[0], end[1]) if start and end and first <= last else None


def _places(sources: Sequence[Source], find: Callable[[Source], Lines | None]) -> dict[str, Lines]:
    return {source.name: lines for source in sources if (lines := find(source))}
