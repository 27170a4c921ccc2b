"""Turns councilors into seats: who sits, and which backend and model speaks for each."""

from collections import Counter
from pathlib import Path

from django.contrib.auth.models import User

from councillib.errors import CouncilError
from councilors import panels
from councilors.panels import MAX_SEATS, Persona
from discussions.formats import secretary
from discussions.formats.values import VERDICT_ROLES, Mode, Role
from discussions.models import Discussion, Seat
from discussions.start.options import Proposal
from settings_app.backends.catalog import Backends, Choice


def take_seats(
    user: User | None, proposal: Proposal, mode: Mode, backends: Backends
) -> tuple[list[Seat], list[str]]:
    """Unsaved seats, the secretary's last, and any warnings about their councilors."""
    if not proposal.model.isprintable():
        raise CouncilError(f"The model's name has stray characters in it: {proposal.model!a}.")
    kept = _inherited(user, proposal, mode)
    if mode == Mode.VERDICT:
        taken = {seat.role for seat in kept}
        cast = _cast(user, proposal, [role for role in VERDICT_ROLES if role not in taken])
    else:
        cast = [] if kept else _panel(user, proposal)
    seats = kept + [_seat(role, persona) for role, persona in cast]
    if mode == Mode.VERDICT:
        seats.sort(key=lambda seat: VERDICT_ROLES.index(Role(seat.role)))
    warnings = [warning for _, persona in cast for warning in persona.warnings]
    _tell_namesakes_apart(seats)
    if proposal.summarise:
        seats.append(_secretary(backends, proposal.parent if kept else None))
    forced = (
        backends.exactly(proposal.backend, proposal.model)
        if proposal.backend or proposal.model
        else None
    )
    for number, seat in enumerate(seats, 1):
        seat.number = number
        _assign_model(seat, forced, backends)
    return seats, warnings


def _panel(user: User | None, proposal: Proposal) -> list[tuple[Role, Persona]]:
    _check_size(len(proposal.councilors))
    personas = panels.personas_in(proposal.council_folder) if proposal.council_folder else []
    if proposal.councilors:
        named = panels.personas(proposal.councilors, user, allow_paths=proposal.by_operator)
        personas += [persona for persona in named if persona not in personas]
    personas = personas or panels.default_panel(user, Path.cwd() if proposal.by_operator else None)
    _check_size(len(personas))
    return [(Role.COUNCILOR, persona) for persona in personas]


def _check_size(count: int) -> None:
    if count > MAX_SEATS:
        raise CouncilError(f"A council has at most {MAX_SEATS} seats, not {count}. Choose fewer.")


def _cast(user: User | None, proposal: Proposal, roles: list[Role]) -> list[tuple[Role, Persona]]:
    def persona(role: Role) -> Persona:
        if ref := proposal.roles.get(role):
            return panels.personas([ref], user, allow_paths=proposal.by_operator)[0]
        return panels.role_persona(role, user)

    return [(role, persona(role)) for role in roles]


def _seat(role: Role, persona: Persona) -> Seat:
    return Seat(
        role=role,
        councilor_id=persona.id,
        name=persona.name,
        description=persona.description,
        backend=persona.backend,
        model=persona.model,
        temperature=persona.temperature,
        avatar=persona.avatar,
        avatar_url=persona.avatar_url,
        prompt=persona.prompt,
    )


def _inherited(user: User | None, proposal: Proposal, mode: Mode) -> list[Seat]:
    """The councilors that a follow-up keeps: all but those whom the person has replaced."""
    parent = proposal.parent
    if not parent or proposal.councilors or proposal.council_folder:
        return []
    if (mode == Mode.VERDICT) != (parent.mode == Mode.VERDICT):
        return []
    seats = []
    for earlier in parent.seats.defer(None).exclude(role__in=[Role.SECRETARY, *proposal.roles]):
        if earlier.prompt or not parent.imported:
            seats.append(_unsaved(earlier))
        else:
            # An imported discussion recorded no prompts, so the library supplies them.
            [persona] = panels.personas([earlier.councilor_id], user, allow_paths=False)
            seats.append(_seat(Role(earlier.role), persona))
    return seats


def _unsaved(seat: Seat) -> Seat:
    seat.pk, seat._state.adding = None, True
    return seat


def _tell_namesakes_apart(seats: list[Seat]) -> None:
    """Speakers are known to each other by name alone."""
    total = Counter(seat.name for seat in seats)
    so_far: Counter[str] = Counter()
    for seat in seats:
        if total[seat.name] > 1:
            so_far[seat.name] += 1
            mark = so_far[seat.name] if seat.role == Role.COUNCILOR else seat.role
            seat.name = f"{seat.name} ({mark})"


def _secretary(backends: Backends, parent: Discussion | None) -> Seat:
    # A thread that was kept on one backend must not reach the configured secretary's vendor.
    if parent and not parent.imported:
        earlier = parent.seats.defer(None).filter(role=Role.SECRETARY).first()
        if earlier:
            return _unsaved(earlier)
    chosen = backends.preferences
    return Seat(
        role=Role.SECRETARY,
        councilor_id=Role.SECRETARY,
        name="Secretary",
        backend=chosen.secretary_backend,
        model=chosen.secretary_model if chosen.secretary_backend else "",
        prompt=chosen.secretary_prompt or secretary.PROMPT,
    )


def _assign_model(seat: Seat, forced: Choice | None, backends: Backends) -> None:
    if forced:
        seat.backend, seat.model, seat.stands_in_for = forced.backend, forced.model, ""
    elif seat.backend:
        try:
            choice = backends.choose(seat.backend, seat.model)
        except CouncilError as error:
            raise CouncilError(f"{seat.name} cannot be seated. {error}") from error
        seat.backend, seat.model = choice.backend, choice.model
        seat.stands_in_for = seat.stands_in_for or choice.stands_in_for
