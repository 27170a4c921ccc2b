"""What is said before a discussion runs, and after."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from django.template.defaultfilters import filesizeformat

from discussions.exports.markdown import (
    position_map_markdown,
    ranking_markdown,
    recommendation_markdown,
)
from discussions.formats.registry import ALL_FORMATS
from discussions.models import Status
from discussions.transcript import phrases
from discussions.transcript.shape import Document

if TYPE_CHECKING:
    from discussions.overview import Overview
    from discussions.start.preview import Preview

MOST_SOURCES_LISTED = 8


def opening(document: Document, overview: "Overview") -> Iterator[str]:
    yield f"Discussion {document['id']}: {phrases.byline(document)}"
    if overview["picksPanel"]:
        yield "  The chair picks the councilors. If it picks none, these sit:"
    yield from _seats(filter(None, [*document["councilors"], document["secretary"]]))
    yield f"  {overview['audience']}"
    sources = document["sources"]
    if len(sources) > MOST_SOURCES_LISTED:
        characters = phrases.counted(sum(source["characters"] for source in sources), "character")
        yield f"  Read {phrases.counted(len(sources), 'source')}, {characters}"
    else:
        yield from (f"  Read {s['name']} ({phrases.source_phrase(s)})" for s in sources)


def dry_run(planned: "Preview") -> Iterator[str]:
    format = ALL_FORMATS[planned["mode"]]
    rounds = phrases.rounds_phrase(format, planned["rounds"], Status.QUEUED, ())
    yield f"Dry run: {' · '.join(filter(None, [format.label, rounds]))}"
    if planned["options"]:
        yield f"Options: {'; '.join(planned['options'])}"
    picked = "The councilors are picked for the question. If none are, these sit:"
    yield picked if planned["picksPanel"] else "Seats:"
    yield from _seats(planned["seats"])
    if planned["sources"] or planned["links"]:
        yield "Sources:"
    # Every one, since this is where a person checks what would leave the machine.
    yield from (f"  {s['name']} ({filesizeformat(s['bytes'])})" for s in planned["sources"])
    yield from (f"  {link} (not fetched, and not in the estimate)" for link in planned["links"])
    yield planned["audience"]
    yield phrases.estimate(planned["estimate"])


def _seats(seats: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    for seat in seats:
        if seat["backend"]:
            wanted = seat.get("standsInFor")
            stand_in = f", a stand-in for {phrases.stood_in_for(wanted)}" if wanted else ""
            yield f"  {seat['name']} on {seat['backend']}/{seat['model']}{stand_in}"


def findings(document: Document) -> Iterator[str]:
    """Yields the conclusion, the ranking and the position map, as Markdown."""
    if document["summary"]:
        yield f"# {document['title'] or 'Conclusion'}"
        yield from filter(None, [recommendation_markdown(document), document["summary"]])
    if ranking := document["ranking"]:
        yield from ("## Ranking", ranking_markdown(ranking))
    if positions := document["positionMap"]:
        yield from ("## Position map", position_map_markdown(positions))
