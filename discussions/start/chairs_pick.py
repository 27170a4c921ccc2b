"""Whom the chair may seat. It is settled at the start, so that what was said of it stays true."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from discussions.formats import casting
from discussions.formats.registry import format_for
from discussions.formats.values import Candidate
from discussions.models import Seat
from discussions.start import lineup, voices
from discussions.start.candidates import Offer, shortlist
from discussions.start.options import Options
from discussions.start.proposal import Proposal
from settings_app.backends.catalog import Backends, Choice


@dataclass(frozen=True)
class ChairsPick:
    """What `Discussion.casting` holds."""

    offers: tuple[Offer, ...] = ()
    # The models over which free councilors are spread.
    pool: tuple[Choice, ...] = ()

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> Self:
        offers = tuple(Offer(**each) for each in stored.get("offers", ()))
        return cls(offers, tuple(Choice(**each) for each in stored.get("pool", ())))

    @property
    def stored(self) -> dict[str, Any]:
        return asdict(self) if self.offers else {}

    @property
    def candidates(self) -> tuple[Candidate, ...]:
        return tuple(offer.candidate for offer in self.offers)

    @property
    def backends(self) -> list[str]:
        return [choice.backend for choice in self.pool] + [offer.backend for offer in self.offers]


def bounds(
    proposal: Proposal, options: Options, seats: Sequence[Seat], backends: Backends
) -> list[str]:
    """Names the backends on which the chair may seat councilors: none, if it does not pick."""
    seated = [seat.backend for seat in seats if not seat.is_secretary]
    # The built-in model is too small to pick.
    if not lineup.chair_picks(proposal, options, backends) or set(seated) == {"local"}:
        return []
    if options.backend:
        return [options.backend]
    pool = _pool(proposal, options, backends)
    if not pool and not proposal.parent:
        return [*seated, backends.resolve("default")]
    return seated + [choice.backend for choice in pool]


def plan(
    proposal: Proposal, options: Options, seats: Sequence[Seat], backends: Backends
) -> ChairsPick:
    if not (within := bounds(proposal, options, seats, backends)):
        return ChairsPick()
    offers = shortlist(
        proposal.topic,
        backends,
        voices.forced_voice(options, backends),
        within=within,
        working_folder=Path.cwd() if proposal.from_command else None,
        unasked=not lineup.is_auto(proposal, backends.user),
    )
    if len(offers) < casting.FEWEST:
        return ChairsPick()
    return ChairsPick(tuple(offers), tuple(_pool(proposal, options, backends)))


def _pool(proposal: Proposal, options: Options, backends: Backends) -> list[Choice]:
    return voices.pool(format_for(options), options, proposal.parent, backends)
