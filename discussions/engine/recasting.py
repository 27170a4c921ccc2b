"""Seats the councilors whom the chair picked in its frame, in place of the default panel."""

from collections.abc import Mapping, Sequence

from django.db import transaction

from councillib.errors import CouncilError
from councilors import panels
from discussions import storage
from discussions.formats import casting
from discussions.formats.frame import literal
from discussions.models import Discussion, Seat, Turn
from discussions.start import voices
from discussions.start.chairs_pick import ChairsPick
from discussions.start.seats import seat_of, tell_namesakes_apart

KEPT = "The chair picked no panel, so the default one sits."


def recast(discussion: Discussion, pick: ChairsPick, frame: Turn) -> None:
    """Replaces the councilors' seats, and adds who and why to the frame. Needs a transaction."""
    Discussion.objects.filter(pk=discussion.pk).update(casting={})
    reasons = {each["id"]: each["why"] for each in frame.data.get(casting.KEY, ())}
    picked = _seats(discussion, pick, reasons)
    if len(picked) < casting.FEWEST or not _replace(discussion, [*picked.values()]):
        frame.notes = list(dict.fromkeys([*frame.notes, KEPT]))
        return
    lines = [
        f"- **{literal(seat.name)}**, on {literal(seat.voice)}. {literal(reasons[id])}".rstrip()
        for id, seat in picked.items()
    ]
    said = "\n".join(["The chair seats:", "", *lines])
    # A transaction that failed may have added it already.
    frame.text = f"{frame.text.removesuffix(said).strip()}\n\n{said}".strip()


def _seats(discussion: Discussion, pick: ChairsPick, reasons: Mapping[str, str]) -> dict[str, Seat]:
    """Reads each councilor as they are now, onto the model that was settled at the start."""
    offers, seats = {offer.id: offer for offer in pick.offers}, {}
    for offer in (offers[id] for id in reasons if id in offers):
        try:
            [now] = panels.personas([offer.ref], discussion.owner, allow_paths=discussion.trusted)
        except CouncilError:
            continue
        seat = seats[offer.id] = seat_of(now)
        seat.backend, seat.model = offer.backend, offer.model
        seat.stands_in_for = offer.stands_in_for
    free = [seat for id, seat in seats.items() if offers[id].is_free]
    voices.spread(free, [seat for id, seat in seats.items() if not offers[id].is_free], pick.pool)
    tell_namesakes_apart([*seats.values()])
    return seats


def _replace(discussion: Discussion, seats: Sequence[Seat]) -> bool:
    """Returns False if a seat has a turn already, or the owner has no room for the prompts."""
    old = discussion.seats.councilors()
    if Turn.objects.filter(seat__in=old).exists():
        return False
    for number, seat in enumerate(seats, 1):
        seat.number = number
    try:
        with transaction.atomic():
            old.delete()
            storage.keep(discussion, seats, [])
    except CouncilError:
        return False
    return True
