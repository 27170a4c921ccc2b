"""Which backend and model speaks for each seat."""

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from django.contrib.auth.models import User

from councillib.errors import CouncilError
from councilors.persona import is_model_ref
from discussions import threads
from discussions.formats.values import Format
from discussions.models import Discussion, Seat, Turn
from discussions.start.options import Options
from settings_app.backends.catalog import Backends, Choice


def forced_voice(options: Options, backends: Backends) -> Choice | None:
    return backends.exactly(options.backend, options.model or "") if options.backend else None


def within_bounds(options: Options, backends: Backends) -> Options:
    """Drops the one backend and model that a thread was kept on, if they are now ruled out."""
    if options.backend and backends.refusal(options.backend, options.model or ""):
        return replace(options, backend=None, model=None)
    return options


def assign(seat: Seat, forced: Choice | None, backends: Backends) -> None:
    """Turns what the seat asks for into a backend and a model that can run."""
    if forced:
        choice, seat.stands_in_for = forced, ""
    elif not seat.backend:
        return
    else:
        # Nothing stands in for a model that was itself asked for, unless it is ruled out.
        is_barred = backends.refusal(seat.backend, seat.model)
        is_exact = is_model_ref(seat.councilor_ref) and not is_barred
        choose = backends.exactly if is_exact else backends.choose
        try:
            choice = choose(seat.backend, seat.model)
        except CouncilError as error:
            raise CouncilError(f"{seat.name} cannot be seated. {error}") from error
    seat.backend, seat.model = choice.backend, choice.model
    seat.stands_in_for = seat.stands_in_for or choice.stands_in_for


def vendors(backends: Backends, among: Collection[str] | None = None) -> list[Choice]:
    """Lists each backend that is set up, with its default model. It may ask self-hosted servers.

    The built-in model is left out: it is always there, and no match for the others.
    """
    names = [name for name in backends.names() if among is None or name in among]
    found = []
    for name in names:
        if name != "local" and (name != "ollama" or _ollama_is_up(backends)):
            with suppress(CouncilError):
                found.append(backends.exactly(name, ""))
    return found


def spreads(format: Format, options: Options, backends: Backends) -> bool:
    return format.spreads_seats and not (options.backend or backends.preferences.default_backend)


def pool(
    format: Format, options: Options, parent: Discussion | None, backends: Backends
) -> list[Choice]:
    """Lists the models over which seats are spread: none, if they are not."""
    if not spreads(format, options, backends):
        return []
    return vendors(backends, reached(parent, backends.user))


def is_free(backend: str, model: str, stands_in_for: str) -> bool:
    """Says whether a councilor who asked for this backend and model may be put on any other."""
    return bool(stands_in_for) or (backend == "default" and not model)


def spread(free: Sequence[Seat], fixed: Sequence[Seat], pool: Sequence[Choice]) -> None:
    """Puts each free seat on the backend of the pool that has the fewest seats so far."""
    load = Counter(seat.backend for seat in fixed)
    for seat in free if pool else ():
        choice = min(pool, key=lambda each: load[each.backend])
        seat.backend, seat.model = choice.backend, choice.model
        load[choice.backend] += 1


def reached(parent: Discussion | None, user: User | None) -> set[str] | None:
    """Names the backends that a thread has been sent to. None is a new thread, with no bounds."""
    if parent is None:
        return None
    thread = [*threads.ancestors(parent, user), parent.pk]
    seated = Seat.objects.filter(discussion__in=thread).values_list("backend", flat=True)
    called = Turn.objects.filter(discussion__in=thread).values_list("backend", flat=True)
    return {*seated, *called} - {""}


def _ollama_is_up(backends: Backends) -> bool:
    return any(status.name == "ollama" and status.ready for status in backends.statuses())
