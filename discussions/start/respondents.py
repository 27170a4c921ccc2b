"""Whom a quick question can be put to."""

from django.contrib.auth.models import User

from councillib.errors import CouncilError
from discussions import threads
from discussions.formats.values import Role
from discussions.models import Discussion, Seat

CHAIR = "chair"


def respondents(parent: Discussion, user: User | None) -> dict[str, Seat]:
    """Returns the seats of the council that it follows, by what to ask for. Any chair is first."""
    council = threads.council(parent, user)
    seats = list(council.seats.select_related("character"))
    chair = next((s for s in seats if s.role == council.format.chair), None)
    councilors = [seat for seat in seats if not seat.is_secretary]
    if chair and councilors:
        _put_on_a_councilors_backend(chair, council, councilors)
    others = {
        seat.councilor_id if seat.role == Role.COUNCILOR else seat.role: seat
        for seat in councilors
        if seat is not chair
    }
    return {CHAIR: chair} | others if chair else others


def respondent(parent: Discussion, user: User | None, asked: str) -> Seat:
    """Finds one by `chair`, or by a councilor's id, role or name."""
    seats = respondents(parent, user)
    for key, seat in seats.items():
        short = seat.councilor_id.rpartition("/")[2], seat.name.removeprefix("The ")
        names = (key, seat.councilor_id, seat.role, seat.name, *short)
        if asked.casefold() in map(str.casefold, names):
            return seats.get(asked, seat)
    raise CouncilError(f"{asked[:60]!r} did not sit on that council. Ask {', '.join(seats)}.")


def _put_on_a_councilors_backend(chair: Seat, council: Discussion, councilors: list[Seat]) -> None:
    """Gives it the model that concluded, unless the sources were kept from that backend."""
    concluded = council.turns.finished_conclusions()
    voices = [
        *concluded.values_list("backend", "model"),
        *((seat.backend, seat.model) for seat in (chair, *councilors)),
    ]
    reading = {seat.backend for seat in councilors}
    chair.backend, chair.model = next(voice for voice in voices if voice[0] in reading)
    # An imported file may name none.
    chair.backend = chair.backend or "default"
