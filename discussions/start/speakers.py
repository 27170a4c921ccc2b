"""Seats as a format knows them."""

from collections.abc import Collection
from contextlib import suppress

from councillib.errors import CouncilError
from councillib.providers.strength import Rating, rating
from discussions.formats import secretary
from discussions.formats.values import Format, Speaker
from discussions.models import Seat
from settings_app.backends.catalog import Backends


def speakers_of(seats: Collection[Seat], format: Format, backends: Backends) -> tuple[Speaker, ...]:
    voices = {(seat.backend, seat.model) for seat in seats if not seat.is_secretary}
    ratings = {}
    # With one model there is nothing to rank, and no need to load the price list.
    for backend, model in voices if len(voices) > 1 else ():
        with suppress(CouncilError):
            ratings[backend, model] = rating(backends.endpoint(backend), model)
    return tuple(
        Speaker(
            seat.number,
            seat.name,
            seat.role,
            has_model=bool(seat.backend),
            description=seat.description,
            has_own_prompt=has_own_prompt(seat, format),
            **vars(ratings.get((seat.backend, seat.model), Rating())),
        )
        for seat in seats
    )


def has_own_prompt(seat: Seat, format: Format) -> bool:
    """Says whether this is a secretary whose instructions replace the format's."""
    return seat.is_secretary and seat.prompt not in (secretary.PROMPT, format.chair_prompt, "")
