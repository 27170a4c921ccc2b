"""The lines that a discussion cites, with a little around them and no more of the source."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.utils.text import Truncator

from councillib.documents.places import place_of
from councillib.documents.source import Source
from discussions.models import Attachment
from discussions.transcript import phrases, shape

CONTEXT, MOST_LINES, LONGEST_LINE = 2, 40, 3_000

Place = tuple[str, int, int]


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
        anchors = {
            place: f"cited-{n}" for n, place in enumerate(dict.fromkeys(map(_place, cited)), 1)
        }

        def excerpts_of(source: Source) -> dict[Place, Excerpt]:
            own = {_place(each): each for each in cited if each["source"] == source.name}
            return {place: _excerpt(anchors[place], each, source) for place, each in own.items()}

        found: dict[Place, Excerpt] = {}
        # An imported discussion has its citations, but not its sources.
        for row in attached.filter(name__in={each["source"] for each in cited}):
            found |= row.read(excerpts_of)
        self.by_place = {place: found[place] for place in anchors if place in found}

    def link_for(self, citation: Mapping[str, Any]) -> str:
        excerpt = self.by_place.get(_place(citation))
        return f"#{excerpt.anchor}" if excerpt else ""


def _place(citation: Mapping[str, Any]) -> Place:
    return citation["source"], citation["line"], citation["endLine"]


def _excerpt(anchor: str, citation: shape.Citation, source: Source) -> Excerpt:
    first, last = citation["line"], citation["endLine"]
    start, end = max(1, first - CONTEXT), min(last + CONTEXT, first + MOST_LINES - 1)
    shown = [
        Line(number, Truncator(text).chars(LONGEST_LINE), cited=first <= number <= last)
        for number, text in zip(range(start, end + 1), source.lines_from(start), strict=False)
    ]
    place = ", ".join(filter(None, [phrases.place(citation), place_of(source, first)]))
    return Excerpt(anchor, place, shown, max(0, last - end))
