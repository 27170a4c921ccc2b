"""Choosing councilors. However large the library, only a handful are read and shown."""

from collections.abc import Sequence
from typing import Any

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST, require_safe

from councillib.errors import CouncilError
from councillib.text import printable
from councilors import panels
from councilors import services as library
from councilors.models import Councilor, CouncilorQuerySet
from councilors.readiness import Readiness, readiness_of
from discussions.formats.registry import ROLES
from discussions.forms import PanelForm
from discussions.models import Panel
from discussions.views.access import person
from settings_app.backends.catalog import Backends

OFFERED = 18
MOST_CHOSEN = 50
MOST_PANELS = 30
LONGEST_SEARCH = 100


@require_safe
def choices(request: HttpRequest) -> HttpResponse:
    user, chosen = person(request), request.GET.getlist("councilors")
    name = printable(request.GET.get("panel", ""))
    if panel := Panel.objects.filter(owner=user, name=name).first():
        chosen = panel.councilor_ids
    context = picker(user, chosen, request.GET.get("q", ""))
    return render(request, "discussions/picker.html#chips", context)


@require_safe
def readiness(request: HttpRequest) -> HttpResponse:
    """Gives the chips their badges. It may wait for a model server, so no page waits for it."""
    user = person(request)
    try:
        found = _readiness(user, Backends(user), request.GET.getlist("councilors"))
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
def saved_panels(request: HttpRequest) -> HttpResponse:
    """Saves the chosen councilors under a name, or forgets a panel."""
    user, problem = person(request), None
    saved = Panel.objects.filter(owner=user)
    try:
        if "forget" in request.POST:
            saved.filter(name=printable(request.POST["forget"])).delete()
        else:
            _save_panel(user, PanelForm(request.POST))
    except CouncilError as error:
        problem = error
    context = {"panels": saved, "panel_problem": problem}
    return render(request, "discussions/picker.html#panels", context)


def picker(user: User, chosen: Sequence[str], words: str = "") -> dict[str, Any]:
    """Lists the chosen councilors in their order, then the first others that match."""
    handles = _handles(chosen)
    found = Councilor.objects.visible_to(user).in_bulk(handles, field_name="handle")
    others = _matching(user, words).exclude(handle__in=handles)
    rows = [*(found[handle] for handle in handles if handle in found), *others[:OFFERED]]
    return {
        "chips": library.refresh(rows),
        "chosen": handles,
        "matches": (matches := others.count()),
        "unshown": max(matches - OFFERED, 0),
        "words": words,
        "panels": Panel.objects.filter(owner=user),
    }


def obstacles(user: User, backends: Backends, chosen: Sequence[str]) -> list[str]:
    """Says why some of the chosen cannot run, for those who cannot hover over a chip."""
    found = _readiness(user, backends, chosen)
    return [f"{each.councilor.name} cannot run. {each.obstacle}" for each in found if each.obstacle]


def _readiness(user: User, backends: Backends, chosen: Sequence[str]) -> list[Readiness]:
    rows = Councilor.objects.visible_to(user).filter(handle__in=_handles(chosen))
    return [readiness_of(row, user, backends) for row in rows]


def _handles(chosen: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(map(printable, chosen[:MOST_CHOSEN])))


def _matching(user: User, words: str) -> CouncilorQuerySet:
    visible = Councilor.objects.visible_to(user)
    if words := printable(words[:LONGEST_SEARCH]).strip():
        return visible.search(words)
    return visible.without_roles()


def _save_panel(user: User, form: PanelForm) -> None:
    given = form.checked()
    name, handles = printable(given["panel_name"]), list(map(printable, given["councilors"]))
    if len(handles) > panels.MAX_SEATS:
        raise CouncilError(f"A council has at most {panels.MAX_SEATS} seats. Choose fewer.")
    if Panel.objects.filter(owner=user).exclude(name=name).count() >= MOST_PANELS:
        raise CouncilError(f"You can keep {MOST_PANELS} panels. Forget one first.")
    Panel.objects.update_or_create(owner=user, name=name, defaults={"councilor_ids": handles})
