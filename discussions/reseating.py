"""Which model a seat that has failed is tried on next."""

from dataclasses import dataclass, field

from django.db.models import QuerySet

from billing.boundary import Boundary
from councillib.errors import CouncilError
from discussions import privacy
from discussions.models import Discussion, Seat, Turn
from discussions.start import voices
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
    # Whether any seat leaves a backend that is now ruled out.
    were_barred: bool = False


def planned(
    discussion: Discussion, failed: QuerySet[Turn], backend: str = "", model: str = ""
) -> Moves:
    """Works out the moves for these turns' seats. It may ask a server, so hold no lock."""
    Options(backend=backend or None, model=model or None).check()
    if discussion.imported:
        return Moves()
    backends = privacy.backends_for(discussion)
    moves = _for_failures(discussion, failed, backends, backend, model)
    others = discussion.seats.exclude(pk__in=[seat.pk for seat in moves.seats])
    seats = [*moves.seats, *others] if backends.boundary != Boundary() else []
    if not (barred := [seat for seat in seats if backends.refusal(seat.backend, seat.model)]):
        return moves
    notices = list(moves.notices)
    for seat in barred:
        before, seat.stands_in_for = seat.voice, ""
        voices.assign(seat, None, backends)
        notices.append(f"{seat.name} may no longer use {before}, and now speaks on {seat.voice}.")
    return Moves(seats, notices, were_barred=True)


def _for_failures(
    discussion: Discussion, failed: QuerySet[Turn], backends: Backends, backend: str, model: str
) -> Moves:
    seats = list(discussion.seats.filter(pk__in=failed.values("seat")))
    forced = voices.within_bounds(discussion.options, backends)
    if not seats or (forced.backend and not (backend or model)):
        return Moves()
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
    backends = privacy.backends_for(discussion)
    for seat in {seat.pk: seat for seat in (*discussion.seats.all(), *moves.seats)}.values():
        if seat.backend and (problem := backends.problem(seat.backend)):
            raise CouncilError(f"{seat.name} cannot go on. {problem}")


def apply(discussion: Discussion, moves: Moves) -> None:
    if moves.notices:
        Seat.objects.bulk_update(moves.seats, ["backend", "model", "stands_in_for"])
        discussion.notices += moves.notices
        discussion.stored_options |= Options(model=moves.forced_model or None).given
        if moves.were_barred:
            # The chair's candidates were put on their models under the earlier rules.
            discussion.casting = {}
        discussion.save(update_fields=["notices", "stored_options", "casting"])
