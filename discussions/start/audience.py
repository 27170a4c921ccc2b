"""Says who will see a discussion's text, before it starts."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from django.utils.text import get_text_list

from billing.models import Charge
from councillib.errors import CouncilError
from councillib.providers.defaults import LABELS
from discussions import infographics
from discussions.models import Discussion, Seat
from discussions.start import tools
from discussions.start.chairs_pick import ChairsPick
from settings_app.backends.catalog import Backends


def audience(
    seats: Sequence[Seat],
    backends: Backends,
    *,
    also: Iterable[str],
    picks_on: Sequence[str],
    suggests_on: str = "",
    servers: Sequence[str] = (),
) -> str:
    """Words it. `also` has backends that are no seat's, and `picks_on` those the chair may use."""
    sure = [name for name in (*(seat.backend for seat in seats), *also) if name]
    said = f"The text goes to {_listed(sure, backends)}"
    if picks_on:
        # Any of the seats may give way to the chair's picks.
        said = f"The text may go to {_listed([*sure, *picks_on], backends)}"
    if servers:
        said += f". Councilors may send any of it to {get_text_list([*servers], 'and')}"
    if suggests_on and suggests_on not in (*sure, *picks_on):
        said += f". Suggest would send the question to {_label(suggests_on, backends)}"
    return f"{'Local only. ' * backends.boundary.local_only}{said}."


def audience_of(discussion: Discussion, backends: Backends) -> str:
    called = Charge.objects.filter(discussion_id=discussion.pk).exclude(state=Charge.State.FREE)
    called = called.exclude(purpose=Charge.Purpose.TOOL)
    drawing: list[str] = []
    # If its key has gone since the start, nothing is drawn.
    with suppress(CouncilError):
        drawing = infographics.painters(backends) if discussion.wants_infographic else []
    picks_on = ChairsPick.of(discussion.casting).backends
    seats = list(discussion.seats.all())
    servers = tools.labels(discussion.options)
    return audience(
        seats,
        backends,
        also=[*called.values_list("backend", flat=True), *drawing],
        picks_on=picks_on,
        servers=servers,
    )


def _listed(names: Iterable[str], backends: Backends) -> str:
    return str(get_text_list([_label(name, backends) for name in dict.fromkeys(names)], "and"))


def _label(name: str, backends: Backends) -> str:
    if name == "local":
        return "the built-in model, on the computer that runs Council"
    if name == "openai" and not backends.problem(name) and backends.endpoint(name).base_url:
        return "the server set up in OpenAI's place"
    return LABELS.get(name, name)
