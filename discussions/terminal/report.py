"""What is said before a discussion runs, and after."""

from collections.abc import Iterator

from councillib.providers.defaults import BYTES_PER_TOKEN
from councillib.providers.hosting import is_own_hardware
from discussions.exports.markdown import (
    position_map_markdown,
    ranking_markdown,
    recommendation_markdown,
)
from discussions.models import Discussion
from discussions.start.audience import audience_of
from discussions.start.estimate import estimate
from discussions.start.prepare import Prepared
from discussions.transcript import phrases
from discussions.transcript.document import Document
from settings_app.backends.catalog import Backends

MOST_SOURCES_LISTED = 8
COSTLY_TOKENS = 100_000


def cautions(prepared: Prepared, *, rounds_given: bool) -> Iterator[str]:
    discussion = prepared.discussion
    yield from discussion.notices
    if rounds_given and discussion.format.rounds:
        yield f"--rounds is ignored: a {discussion.mode} always takes the same steps."
    size = sum(row.weight for row in prepared.inherited) + sum(s.weight for s in prepared.sources)
    yield from estimate(
        prepared.seats,
        discussion.options,
        prepared.backends,
        topic=discussion.topic,
        source_bytes=size,
    ).warnings
    tokens = size // BYTES_PER_TOKEN
    is_paid = any(
        seat.backend and not is_own_hardware(prepared.backends.endpoint(seat.backend), seat.model)
        for seat in prepared.seats
    )
    if tokens >= COSTLY_TOKENS and is_paid and discussion.options.cap is None:
        yield (
            f"The sources come to about {round(tokens, -4):,} tokens, and each turn pays for as "
            "many as its model can hold. To spend less, attach less or set --cap."
        )


def opening(document: Document, discussion: Discussion, backends: Backends) -> Iterator[str]:
    yield f"Discussion {document['id']}: {phrases.byline(document)}"
    if discussion.casting:
        yield "  The chair picks the councilors. If it picks none, these sit:"
    for seat in (*document["councilors"], document["secretary"]):
        if seat and seat["backend"]:
            wanted = seat.get("standsInFor")
            stand_in = f", a stand-in for {wanted} (no key)" if wanted else ""
            yield f"  {seat['name']} on {phrases.voice(seat)}{stand_in}"
    yield f"  {audience_of(discussion, backends)}"
    sources = document["sources"]
    if len(sources) > MOST_SOURCES_LISTED:
        characters = phrases.counted(sum(source["characters"] for source in sources), "character")
        yield f"  Read {phrases.counted(len(sources), 'source')}, {characters}"
    else:
        yield from (f"  Read {s['name']} ({phrases.source_phrase(s)})" for s in sources)


def findings(document: Document) -> Iterator[str]:
    """Yields the conclusion, the ranking and the position map, as Markdown."""
    if document["summary"]:
        yield f"# {document['title'] or 'Conclusion'}"
        yield from filter(None, [recommendation_markdown(document), document["summary"]])
    if ranking := document["ranking"]:
        yield from ("## Ranking", ranking_markdown(ranking))
    if positions := document["positionMap"]:
        yield from ("## Position map", position_map_markdown(positions))
