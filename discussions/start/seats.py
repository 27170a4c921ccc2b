"""Turns councilors into seats: who sits, and which backend and model speaks for each."""

from collections import Counter
from pathlib import Path

from django.contrib.auth.models import User

from councillib.errors import CouncilError
from councilors import panels
from councilors.panels import MAX_SEATS, Persona
from discussions.formats import secretary
from discussions.formats.registry import FORMATS
from discussions.formats.values import Format, Role, TurnStatus
from discussions.models import Content, Discussion, Seat, Turn
from discussions.start.options import Options
from discussions.start.proposal import Proposal
from settings_app.backends.catalog import Backends, Choice


def take_seats(
    user: User | None, proposal: Proposal, options: Options, backends: Backends
) -> tuple[list[Seat], list[str]]:
    """Returns unsaved seats, the secretary's last, and any warnings about their councilors."""
    format = FORMATS[str(options.mode)]
    kept = _inherited(user, proposal, format)
    if format.roles:
        open_roles = [role for role in format.roles if role not in {seat.role for seat in kept}]
        cast = [(role, _player(user, proposal, format, role)) for role in open_roles]
    else:
        cast = [] if kept else [(Role.COUNCILOR, each) for each in _panel(user, proposal)]
    seats = kept + [_seat(role, persona) for role, persona in cast]
    if format.roles:
        seats.sort(key=lambda seat: format.roles.index(seat.role))
    warnings = [warning for _, persona in cast for warning in persona.warnings]
    warnings += filter(None, [format.caution(len(seats))])
    _tell_namesakes_apart(seats)
    if options.summary or format.chair_prompt:
        seats.append(_secretary(backends, proposal.parent, format, options))
    forced = backends.exactly(options.backend, options.model or "") if options.backend else None
    for number, seat in enumerate(seats, 1):
        if seat.pk:
            warnings += _carry_over(seat, user, proposal, backends, forced)
        seat.number = number
        _assign_model(seat, forced, backends)
    return seats, warnings


def follow_councilor(seat: Seat, user: User | None, backends: Backends, *, trusted: bool) -> None:
    """Gives the seat the backend and model that its councilor names now, if they can be found."""
    if seat.is_secretary:
        chosen = backends.preferences
        # One that borrowed a seat's model must not send the thread to a further vendor.
        if seat.backend:
            seat.backend, seat.model = chosen.secretary_backend, chosen.secretary_model
    else:
        try:
            [now] = panels.personas([seat.councilor_id], user, allow_paths=trusted)
        except CouncilError:
            return
        seat.backend, seat.model = now.backend, now.model
    seat.stands_in_for = ""
    _assign_model(seat, None, backends)


def _panel(user: User | None, proposal: Proposal) -> list[Persona]:
    refs = proposal.options.councilors or ()
    _check_size(len(refs))
    personas = panels.personas_in(proposal.council_folder) if proposal.council_folder else []
    if refs:
        named = panels.personas(refs, user, allow_paths=proposal.from_command)
        personas += [persona for persona in named if persona not in personas]
    personas = personas or panels.default_panel(user, Path.cwd() if proposal.from_command else None)
    _check_size(len(personas))
    return personas


def _check_size(count: int) -> None:
    if count > MAX_SEATS:
        raise CouncilError(f"A council has at most {MAX_SEATS} seats, not {count}. Choose fewer.")


def _player(user: User | None, proposal: Proposal, format: Format, role: str) -> Persona:
    if ref := (proposal.options.roles or {}).get(role):
        return panels.personas([ref], user, allow_paths=proposal.from_command)[0]
    return panels.personas([f"{format.name}/{role}"], user, allow_paths=False)[0]


def _seat(role: str, persona: Persona) -> Seat:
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
        effort=persona.effort,
        character=Content.of(persona.prompt),
    )


def _inherited(user: User | None, proposal: Proposal, format: Format) -> list[Seat]:
    """Returns the councilors that a follow-up keeps: all but those whom the person has replaced."""
    parent, given = proposal.parent, proposal.options
    if not parent or given.councilors or proposal.council_folder:
        return []
    if format.roles != parent.format.roles:
        return []
    seats = []
    for seat in parent.seats.councilors().exclude(role__in=given.roles or ()):
        if seat.character_id:
            seats.append(seat)
        else:
            # An imported discussion recorded no prompts, so the library supplies them.
            [persona] = panels.personas([seat.councilor_id], user, allow_paths=False)
            seats.append(_seat(seat.role, persona))
    return seats


def _carry_over(
    seat: Seat, user: User | None, proposal: Proposal, backends: Backends, forced: Choice | None
) -> list[str]:
    """Makes an earlier discussion's seat a new one, and says so if its model has changed."""
    before = seat.voice
    if not forced and Turn.objects.filter(seat=seat, status=TurnStatus.FAILED).exists():
        follow_councilor(seat, user, backends, trusted=proposal.from_command)
    seat.pk, seat._state.adding = None, True
    return [moved(seat, before)] if seat.voice != before else []


def moved(seat: Seat, before: str) -> str:
    """Words the record of a seat's move to another model."""
    borrowed = "a councilor's model"
    return (
        f"{seat.name} failed on {before or borrowed}, and now speaks on {seat.voice or borrowed}."
    )


def _tell_namesakes_apart(seats: list[Seat]) -> None:
    """Speakers are known to each other by name alone."""
    total = Counter(seat.name for seat in seats)
    so_far: Counter[str] = Counter()
    for seat in seats:
        if total[seat.name] > 1:
            so_far[seat.name] += 1
            mark = so_far[seat.name] if seat.role == Role.COUNCILOR else seat.role
            seat.name = f"{seat.name} ({mark})"


def _secretary(
    backends: Backends, parent: Discussion | None, format: Format, options: Options
) -> Seat:
    chosen, stock = backends.preferences, format.chair_prompt or secretary.PROMPT
    seat = Seat(role=Role.SECRETARY, councilor_id=Role.SECRETARY)
    prompt = chosen.secretary_prompt
    earlier = parent.seats.filter(role=Role.SECRETARY) if parent and not parent.imported else ()
    # A thread that was kept on one backend must not reach the configured secretary's vendor.
    if parent and earlier and (options.summary or not earlier[0].backend):
        seat = earlier[0]
        prompt = (
            "" if seat.prompt in (secretary.PROMPT, parent.format.chair_prompt) else seat.prompt
        )
    elif options.summary and chosen.secretary_backend:
        seat.backend, seat.model = chosen.secretary_backend, chosen.secretary_model
    seat.name = "Chair" if format.chair_prompt else "Secretary"
    seat.character = Content.of(prompt if prompt and options.summary else stock)
    return seat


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
