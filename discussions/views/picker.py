"""Choosing councilors. However large the library, only a handful are read and shown."""

from collections.abc import Sequence
from typing import Any

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST, require_safe

from billing.boundary import boundary_of
from councillib.errors import CouncilError
from councillib.names import find_groups
from councillib.text import printable
from councillib.views import person
from councilors import panels
from councilors import services as library
from councilors.models import Councilor, CouncilorQuerySet
from councilors.persona import model_persona
from councilors.readiness import Readiness, readiness_of
from discussions import saved_panels
from discussions.formats.registry import ROLES
from discussions.forms import PanelForm
from discussions.start import suggestion, voices
from discussions.views.access import sent_form
from settings_app.backends.catalog import Backends

OFFERED = 18
MOST_CHOSEN = 50
LONGEST_SEARCH = 100


@require_safe
def choices(request: HttpRequest) -> HttpResponse:
    """Seats those already chosen, or a panel, or a model of each vendor."""
    user, chosen, remarks = person(request), request.GET.getlist("councilors"), list[str]()
    try:
        if "panel" in request.GET:
            panel = saved_panels.find(user, printable(request.GET["panel"]))
            chosen, remarks = saved_panels.members(user, panel, _backends(request))
        elif "vendors" in request.GET:
            chosen, remarks = _one_of_each(_backends(request))
    except CouncilError as error:
        remarks = [str(error)]
    context = picker(user, chosen, request.GET.get("q", "")) | {"remarks": remarks}
    return render(request, "discussions/picker.html#chips", context)


@require_POST
def suggest(request: HttpRequest) -> HttpResponse:
    """Has a model pick councilors for the question as it is typed. The person pays for the call."""
    user, chosen = person(request), request.POST.getlist("councilors")
    context: dict[str, Any] = {}
    try:
        form = sent_form(request)
        proposal = form.without_panel()
        backends = proposal.backends(user)
        options, draft = proposal.settled_options(user, backends), form.cleaned_data["draft"]
        picked = suggestion.suggest(proposal, options, backends, draft=draft)
        chosen, context["suggestion"] = [offer.id for offer, _ in picked.reasons], picked
    except CouncilError as error:
        context["remarks"] = [str(error)]
    return render(request, "discussions/picker.html#chips", picker(user, chosen) | context)


@require_safe
def readiness(request: HttpRequest) -> HttpResponse:
    """Gives the chips their badges. It may wait for a model server, so no page waits for it."""
    user = person(request)
    try:
        found = _readiness(user, _backends(request), request.GET.getlist("councilors"))
    except CouncilError:
        # The estimate says what is wrong.
        found = []
    return render(request, "discussions/picker.html#badges", {"found": found})


@require_safe
def suggestions(request: HttpRequest) -> HttpResponse:
    """Lists councilors to cast in whichever role is being typed."""
    words = " ".join(request.GET.get(role, "") for role in ROLES)
    context = {"offered": _matching(person(request), words)[:OFFERED]}
    return render(request, "discussions/picker.html#suggestions", context)


@require_POST
def edit_panels(request: HttpRequest) -> HttpResponse:
    """Saves the chosen councilors under a name, or forgets a panel."""
    user, problem = person(request), None
    try:
        if "forget" in request.POST:
            saved_panels.forget(user, printable(request.POST["forget"]))
        else:
            given = PanelForm(request.POST).checked()
            name, refs = given["panel_name"], given["councilors"]
            groups = find_groups(given["panel_groups"] or ())
            saved_panels.save(user, name, refs, shared=given["share_panel"], groups=groups)
    except CouncilError as error:
        problem = error
    context = {"panels": saved_panels.available(user), "panel_problem": problem}
    return render(request, "discussions/picker.html#panels", context)


def picker(user: User, chosen: Sequence[str], words: str = "") -> dict[str, Any]:
    """Lists the chosen in their order, then a model that is being typed, then others that match."""
    handles, typed = _handles(chosen), model_persona(printable(words))
    found = Councilor.objects.visible_to(user).in_bulk(handles, field_name="handle")
    matching = _matching(user, words).exclude(handle__in=handles)
    others = list(matching[:OFFERED])
    library.refresh([*found.values(), *others])
    first = dict.fromkeys([*handles, *([typed.id] if typed else [])])
    return {
        "chips": [*filter(None, (found.get(ref) or _model_chip(ref) for ref in first)), *others],
        "chosen": handles,
        "matches": (matches := matching.count()) or typed,
        "unshown": max(matches - OFFERED, 0),
        "words": words,
    }


def obstacles(user: User, backends: Backends, chosen: Sequence[str]) -> list[str]:
    """Says why some of the chosen cannot run, for those who cannot hover over a chip."""
    found = _readiness(user, backends, chosen)
    return [f"{each.councilor.name} cannot run. {each.obstacle}" for each in found if each.obstacle]


def _backends(request: HttpRequest) -> Backends:
    user = person(request)
    return Backends(user, boundary_of(user, local_only="local_only" in request.GET))


def _readiness(user: User, backends: Backends, chosen: Sequence[str]) -> list[Readiness]:
    rows = Councilor.objects.visible_to(user).filter(handle__in=_handles(chosen))
    return [readiness_of(row, user, backends) for row in rows]


def _handles(chosen: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(map(printable, chosen[:MOST_CHOSEN])))


def _matching(user: User, words: str) -> CouncilorQuerySet:
    visible = Councilor.objects.visible_to(user).advisers_last()
    if words := printable(words[:LONGEST_SEARCH]).strip():
        return visible.search(words)
    return visible.without_roles()


def _model_chip(ref: str) -> Councilor | None:
    if not (model := model_persona(ref)):
        return None
    about = f"This model of {model.backend}, with no character."
    return Councilor(handle=model.id, name=model.name, description=about)


def _one_of_each(backends: Backends) -> tuple[list[str], list[str]]:
    found = voices.vendors(backends)[: panels.MAX_SEATS]
    if not found:
        raise CouncilError("No vendor is set up yet. Save a key in Settings.")
    alone = "Only one vendor is set up. Save another key in Settings for a second opinion."
    return [f"{each.backend}:{each.model}" for each in found], [alone] * (len(found) == 1)
