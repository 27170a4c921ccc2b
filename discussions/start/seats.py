"""Turns the lineup into seats, each with the backend and model that speaks for it."""

from collections import Counter

from django.contrib.auth.models import User

from councillib.errors import CouncilError
from councilors import panels
from councilors.persona import Persona, is_model_ref
from discussions import threads
from discussions.formats import casting, secretary
from discussions.formats.registry import format_for
from discussions.formats.values import Format, Role, TurnStatus
from discussions.models import Content, Discussion, Seat, Turn
from discussions.start import lineup, voices
from discussions.start.options import Options
from discussions.start.proposal import Proposal
from discussions.start.respondents import respondent
from settings_app.backends.catalog import Backends, Choice


def take_seats(
    user: User | None, proposal: Proposal, options: Options, backends: Backends
) -> tuple[list[Seat], list[str]]:
    """Returns unsaved seats, the secretary's last, and any warnings about their councilors."""
    format = format_for(options)
    seats, warnings = _councilors(proposal, options, backends)
    warnings += filter(None, [format.caution(len(seats))])
    if not options.ask and (options.summary or format.chair_prompt):
        seats.append(_secretary(backends, proposal.council(user), format, options))
    forced, free = voices.forced_voice(options, backends), []
    for number, seat in enumerate(seats, 1):
        asked, is_new = (seat.backend, seat.model), not (seat.pk or seat.is_secretary)
        if seat.pk:
            warnings += _carry_over(seat, user, proposal, backends, forced)
        seat.number = number
        if is_model_ref(seat.councilor_ref):
            _seat_model(seat, options, forced, backends, is_new=is_new)
        else:
            voices.assign(seat, forced, backends)
        if is_new and voices.is_free(*asked, seat.stands_in_for):
            free.append(seat)
    if free:
        fixed = [s for s in seats if not s.is_secretary and all(s is not each for each in free)]
        voices.spread(free, fixed, voices.pool(format, options, proposal.parent, backends))
    tell_namesakes_apart([seat for seat in seats if not seat.is_secretary])
    if lineup.chair_picks(proposal, options, backends):
        # Leaves room for a larger panel, so that the chair keeps its number.
        seats[-1].number = max(seats[-1].number, casting.MOST + 1)
    return seats, warnings


def follow_councilor(seat: Seat, user: User | None, backends: Backends, *, trusted: bool) -> None:
    """Gives the seat the backend and model that its councilor names now, if they can be found."""
    if seat.is_secretary:
        chosen = backends.preferences
        # One that borrowed a seat's model must not send the thread to a further vendor.
        if seat.backend:
            seat.backend, seat.model = chosen.secretary_backend, chosen.secretary_model
    else:
        ref = seat.councilor_ref or seat.councilor_id
        # A chair that answers a quick question is not the councilor who may have that id.
        if ref == Role.SECRETARY:
            return
        try:
            [now] = panels.personas([ref], user, allow_paths=trusted)
        except CouncilError:
            return
        if _was_spread(seat, now, backends):
            seat.model = backends.exactly(seat.backend, "").model
            return
        seat.backend, seat.model = now.backend, now.model
    seat.stands_in_for = ""
    voices.assign(seat, None, backends)


def seat_of(persona: Persona, role: str = Role.COUNCILOR) -> Seat:
    return Seat(
        role=role,
        councilor_id=persona.id,
        councilor_ref=persona.ref,
        name=persona.name,
        description=persona.description,
        backend=persona.backend,
        model=persona.model,
        temperature=persona.temperature,
        avatar=persona.avatar,
        avatar_url=persona.avatar_url,
        effort=persona.effort,
        tool_servers=list(persona.tool_servers),
        character=Content.of(persona.prompt),
    )


def _councilors(
    proposal: Proposal, options: Options, backends: Backends
) -> tuple[list[Seat], list[str]]:
    user, format = backends.user, format_for(options)
    if options.ask and proposal.parent:
        return [_asked(proposal.parent, user, options.ask, format)], []
    kept, absent = _inherited(user, proposal, format), list[str]()
    open_roles = [role for role in format.roles if role not in {seat.role for seat in kept}]
    cast = [(lineup.player(proposal, user, format, role), role) for role in open_roles]
    if not (format.roles or kept):
        personas, absent = lineup.panel(proposal, options, backends)
        cast = [(persona, Role.COUNCILOR) for persona in personas]
    seats = kept + [seat_of(*each) for each in cast]
    if format.roles:
        seats.sort(key=lambda seat: format.roles.index(seat.role))
    return seats, [warning for persona, _ in cast for warning in persona.warnings] + absent


def _seat_model(
    seat: Seat, options: Options, forced: Choice | None, backends: Backends, *, is_new: bool
) -> None:
    """Seats a model under its own name. A follow-up may move it, and then renames it."""
    asked = seat.model
    if forced and seat.backend == forced.backend and options.model in (None, seat.model):
        forced = None
    if forced and is_new:
        raise CouncilError(
            f"{seat.councilor_id} cannot be seated, because every seat is to run on "
            f"{options.model or forced.backend}. Leave out that seat, or the backend and model."
        )
    voices.assign(seat, forced, backends)
    if forced or seat.model != asked:
        seat.name = seat.model
        seat.councilor_id = seat.councilor_ref = f"{seat.backend}:{seat.model}"


def _was_spread(seat: Seat, now: Persona, backends: Backends) -> bool:
    """Says whether it stays on its backend, since the default may be new to the thread."""
    discussion = threads.council(seat.discussion, backends.user)
    if not voices.spreads(discussion.format, discussion.options, backends):
        return False
    stands_in = seat.stands_in_for if backends.problem(now.backend) else ""
    return voices.is_free(now.backend, now.model, stands_in) and not backends.problem(seat.backend)


def _inherited(user: User | None, proposal: Proposal, format: Format) -> list[Seat]:
    """Returns the councilors that a follow-up keeps: all but those whom the person has replaced."""
    council, given = proposal.council(user), proposal.options
    if not (council and proposal.keeps_seats(format, user)):
        return []
    kept = council.seats.councilors().exclude(role__in=given.roles or ())
    # With no roles to fill, even a quick question's respondent sits as a councilor.
    return [_again(s, user, s.role if format.roles else Role.COUNCILOR) for s in kept]


def _asked(parent: Discussion, user: User | None, who: str, format: Format) -> Seat:
    return _again(respondent(parent, user, who), user, format.chair)


def _again(seat: Seat, user: User | None, role: str) -> Seat:
    """Seats it in this role. An imported discussion recorded no prompts, so they are looked up."""
    if not seat.character_id and seat.councilor_id == Role.SECRETARY:
        seat.character = Content.of(secretary.PROMPT)
    elif not seat.character_id:
        [persona] = panels.personas([seat.councilor_id], user, allow_paths=False)
        seat = seat_of(persona)
    seat.role = role
    return seat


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


def tell_namesakes_apart(seats: list[Seat]) -> None:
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
