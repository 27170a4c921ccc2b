"""A dry run: who would sit, what they would read, who would see it and what it would cost."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NotRequired

from django.contrib.auth.models import User

# On Python 3.11 pydantic, which describes these for the API, reads only this TypedDict.
from typing_extensions import TypedDict

from councillib.documents.links import link_name, links_in
from councillib.errors import CouncilError
from councillib.providers.defaults import BYTES_PER_TOKEN
from councillib.providers.hosting import is_own_hardware
from discussions import infographics, privacy
from discussions.models import Discussion, Seat
from discussions.start import lineup, tools, voices
from discussions.start.audience import audience
from discussions.start.chairs_pick import ChairsPick
from discussions.start.estimate import Estimate, estimate
from discussions.start.prepare import Prepared, prepare
from discussions.start.proposal import Proposal
from discussions.start.suggestion import picker_and_offers
from settings_app.backends.catalog import Backends

COSTLY_TOKENS = 100_000


class PlannedSeat(TypedDict):
    id: str
    role: str
    name: str
    # Empty for a secretary who borrows a councilor's model.
    backend: str
    model: str
    standsInFor: NotRequired[str]


class PlannedSource(TypedDict):
    name: str
    kind: str
    bytes: int
    characters: int


class Cost(TypedDict):
    """Dollars, without the `unpriced` models, the links and any infographic."""

    calls: int
    low: float
    high: float
    unpriced: list[str]


class Preview(TypedDict):
    mode: str
    rounds: int
    # Empty unless they are fixed beforehand.
    options: list[str]
    seats: list[PlannedSeat]
    # The councilors are yet to be picked. Those in `seats` sit if none are.
    picksPanel: bool
    sources: list[PlannedSource]
    # In the topic. A real run fetches them.
    links: list[str]
    audience: str
    estimate: Cost
    notices: list[str]


def preview(user: User | None, proposal: Proposal) -> Preview:
    """Refuses what a start would refuse. It calls no model and stores nothing."""
    prepared = prepare(user, replace(proposal, is_dry_run=True))
    discussion, seats, backends = prepared.discussion, prepared.seats, prepared.backends
    size = sum(row.weight for row in prepared.inherited) + sum(s.weight for s in prepared.sources)
    cost = _estimate(discussion, seats, backends, size)
    picks_on = _picks_on(proposal, prepared)
    drawing = infographics.painters(backends) if discussion.wants_infographic else []
    sources = [(row.name, row.kind, row.size, row.characters) for row in prepared.inherited]
    sources += [(each.name, each.kind, each.size, len(each.text)) for each in prepared.sources]
    return Preview(
        mode=discussion.mode,
        rounds=discussion.rounds,
        options=list(discussion.options.options or ()),
        seats=list(map(_seat, seats)),
        picksPanel=bool(picks_on),
        sources=[PlannedSource(name=n, kind=k, bytes=b, characters=c) for n, k, b, c in sources],
        links=list(dict.fromkeys(map(link_name, links_in(discussion.topic)))),
        audience=audience(
            seats,
            backends,
            also=drawing,
            picks_on=picks_on,
            servers=tools.labels(discussion.options),
        ),
        estimate=Cost(
            calls=cost.calls, low=float(cost.low), high=float(cost.high), unpriced=cost.unpriced
        ),
        notices=[
            *discussion.notices,
            *dict.fromkeys(_barred_links(discussion)),
            *cost.warnings,
            *_costly(discussion, seats, backends, size),
        ],
    )


def cost_warnings(
    discussion: Discussion, seats: Sequence[Seat], backends: Backends, source_bytes: int
) -> list[str]:
    warnings = _estimate(discussion, seats, backends, source_bytes).warnings
    return [*warnings, *_costly(discussion, seats, backends, source_bytes)]


def _barred_links(discussion: Discussion) -> Iterator[str]:
    for link in links_in(discussion.topic):
        try:
            privacy.check(discussion, link)
        except CouncilError as error:
            yield f"{link_name(link)} would not be read. {error}"


def _estimate(
    discussion: Discussion, seats: Sequence[Seat], backends: Backends, size: int
) -> Estimate:
    return estimate(seats, discussion.options, backends, topic=discussion.topic, source_bytes=size)


def _costly(
    discussion: Discussion, seats: Sequence[Seat], backends: Backends, size: int
) -> Iterator[str]:
    tokens = size // BYTES_PER_TOKEN
    is_paid = any(
        seat.backend and not is_own_hardware(backends.endpoint(seat.backend), seat.model)
        for seat in seats
    )
    if tokens >= COSTLY_TOKENS and is_paid and discussion.options.cap is None:
        yield (
            f"The sources come to about {round(tokens, -4):,} tokens, and each turn pays for as "
            "many as its model can hold. To spend less, attach less or set --cap."
        )


def _picks_on(proposal: Proposal, prepared: Prepared) -> list[str]:
    """Names the backends that picking a panel may reach: none, if nobody picks."""
    discussion, backends = prepared.discussion, prepared.backends
    format, options = discussion.format, discussion.options
    if not format.picks_panel and lineup.is_auto(proposal, backends.user):
        # A real run then seats the default panel too.
        with suppress(CouncilError):
            picker, offers = picker_and_offers(proposal, options, backends)
            pool = voices.pool(format, options, proposal.parent, backends)
            return [picker.backend, *ChairsPick(tuple(offers), tuple(pool)).backends]
    return ChairsPick.of(discussion.casting).backends


def _seat(seat: Seat) -> PlannedSeat:
    planned = PlannedSeat(
        id=seat.councilor_id, role=seat.role, name=seat.name, backend=seat.backend, model=seat.model
    )
    if seat.stands_in_for:
        planned["standsInFor"] = seat.stands_in_for
    return planned
