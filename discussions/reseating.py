"""Which model a seat that has failed is tried on next."""

from dataclasses import dataclass, field

from django.db.models import QuerySet

from councillib.errors import CouncilError
from discussions.models import Discussion, Seat, Turn
from discussions.start.options import Options
from discussions.start.seats import follow_councilor, moved
from settings_app.backends.catalog import Backends


@dataclass(frozen=True)
class Moves:
    """Seats with their new models, not yet saved, and a notice for each."""

    seats: list[Seat] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    # The new model of a thread that keeps every seat on one.
    forced_model: str = ""


def planned(
    discussion: Discussion, failed: QuerySet[Turn], backend: str = "", model: str = ""
) -> Moves:
    """Works out the moves for these turns' seats. It may ask a server, so hold no lock."""
    Options(backend=backend or None, model=model or None).check()
    seats, forced = list(discussion.seats.filter(pk__in=failed.values("seat"))), discussion.options
    if not seats or discussion.imported or (forced.backend and not (backend or model)):
        return Moves()
    backends = Backends(discussion.owner)
    if forced.backend:
        if backend and backends.resolve(backend) != forced.backend:
            raise CouncilError(
                f"This thread is kept on {forced.backend}. Choose one of its models, or ask a "
                "follow-up on another backend."
            )
        seats, backend = list(discussion.seats.all()), forced.backend
    before = [seat.voice for seat in seats]
    for seat in seats:
        if backend or model:
            choice = backends.exactly(backend or seat.backend, model)
            seat.backend, seat.model, seat.stands_in_for = choice.backend, choice.model, ""
        else:
            follow_councilor(seat, discussion.owner, backends, trusted=discussion.trusted)
    notices = [
        moved(seat, old) for seat, old in zip(seats, before, strict=True) if seat.voice != old
    ]
    if forced.backend:
        notices = [f"Every seat now speaks on {seats[0].voice}."] if notices else []
    return Moves(seats, notices, seats[0].model if forced.backend else "")


def check_can_speak(discussion: Discussion, moves: Moves) -> None:
    """Refuses a resume that would only fail, because a seat's backend has lost its key."""
    backends = Backends(discussion.owner)
    for seat in {seat.pk: seat for seat in (*discussion.seats.all(), *moves.seats)}.values():
        if seat.backend and (problem := backends.problem(seat.backend)):
            raise CouncilError(f"{seat.name} cannot go on. {problem}")


def apply(discussion: Discussion, moves: Moves) -> None:
    if moves.notices:
        Seat.objects.bulk_update(moves.seats, ["backend", "model", "stands_in_for"])
        discussion.notices += moves.notices
        discussion.stored_options |= Options(model=moves.forced_model or None).given
        discussion.save(update_fields=["notices", "stored_options"])
