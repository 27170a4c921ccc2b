"""The lines that a discussion cites, with a little around them and no more of the source."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.db.models import QuerySet
from django.utils.text import Truncator

from discussions.models import Attachment
from discussions.transcript import phrases, shape

CONTEXT, MOST_LINES, LONGEST_LINE = 2, 40, 3_000


@dataclass(frozen=True)
class Line:
    number: int
    text: str
    cited: bool


@dataclass(frozen=True)
class Excerpt:
    anchor: str
    place: str
    lines: list[Line]
    lines_left_out: int


class Excerpts:
    def __init__(self, attached: QuerySet[Attachment], document: shape.Document) -> None:
        cited = [
            citation
            for turn in (*document["proceedings"], *document["turns"])
            for citation in turn["citations"]
            if citation["found"]
        ]
        rows = attached.filter(name__in={each["source"] for each in cited})
        sources = {row.name: row for row in rows}
        lines_of = cache(lambda name: sources[name].source.lines)
        self.by_place: dict[tuple[str, int, int], Excerpt] = {}
        for citation in cited:
            # An imported discussion has its citations, but not its sources.
            if citation["source"] in sources and _place(citation) not in self.by_place:
                anchor = f"cited-{len(self.by_place) + 1}"
                excerpt = _excerpt(anchor, citation, lines_of(citation["source"]))
                self.by_place[_place(citation)] = excerpt

    def link_for(self, citation: Mapping[str, Any]) -> str:
        excerpt = self.by_place.get(_place(citation))
        return f"#{excerpt.anchor}" if excerpt else ""


def _place(citation: Mapping[str, Any]) -> tuple[str, int, int]:
    return citation["source"], citation["line"], citation["endLine"]


def _excerpt(anchor: str, citation: shape.Citation, lines: list[str]) -> Excerpt:
    first, last = citation["line"], citation["endLine"]
    start, end = max(1, first - CONTEXT), min(last + CONTEXT, first + MOST_LINES - 1)
    shown = [
        Line(number, Truncator(text).chars(LONGEST_LINE), cited=first <= number <= last)
        for number, text in enumerate(lines[start - 1 : end], start)
    ]
    return Excerpt(anchor, phrases.place(citation), shown, max(0, last - end))
