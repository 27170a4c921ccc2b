"""Panels that have a name: a person's own, those shared with the site, and the built-in ones."""

from collections.abc import Sequence
from typing import TypedDict

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q

from councillib.errors import CouncilError
from councillib.text import printable
from councilors import panels
from councilors import services as library
from councilors.models import Collection, Councilor
from councilors.persona import model_persona
from councilors.storage import index
from discussions.models import Panel
from settings_app.backends.catalog import Backends

MOST_PANELS = 30
LONGEST_NAME = 60
BUILT_IN = {
    "Product": ("customers", "finance", "strategist", "critic"),
    "Code change": ("engineering", "security", "operations", "critic"),
    "Hire": ("people", "operations", "finance", "critic"),
}


class Described(TypedDict):
    name: str
    councilors: list[str]
    kind: str
    editable: bool


def described(panel: Panel, user: User | None) -> Described:
    is_own = panel.pk is not None and panel.owner == user
    return Described(
        name=panel.name, councilors=panel.councilor_ids, kind=panel.reach, editable=is_own
    )


def available(user: User | None) -> list[Panel]:
    """Lists the person's own, then the built-in and shared ones that have other names."""
    rows = list(Panel.objects.filter(Q(owner=user) | Q(shared=True)).select_related("owner"))
    own = [row for row in rows if row.owner == user]
    taken = {slug(row.name) for row in own}
    others = [*built_in(), *(row for row in rows if row.owner != user)]
    return own + [panel for panel in others if slug(panel.name) not in taken]


def find(user: User | None, name: str) -> Panel:
    """Finds a panel by its name, in any letter case and with hyphens for spaces."""
    known = available(user)
    exact = [panel for panel in known if panel.name == name]
    if found := exact or [panel for panel in known if slug(panel.name) == slug(name)]:
        return found[0]
    names = ", ".join(slug(panel.name) for panel in known[:MOST_PANELS])
    raise CouncilError(f"There is no panel called {name[:LONGEST_NAME]!r}. Use one of {names}.")


def members(user: User | None, panel: Panel, backends: Backends) -> tuple[list[str], list[str]]:
    """Gives the ids that this person can seat, and a warning for each of the others."""
    visible = Councilor.objects.visible_to(user).filter(handle__in=panel.councilor_ids)
    handles, refs, absent = set(visible.values_list("handle", flat=True)), [], []
    for ref in panel.councilor_ids:
        if problem := "" if ref in handles else _why_absent(ref, backends):
            absent.append(f"{ref} is not seated. {problem}")
        else:
            refs.append(ref)
    return refs, absent


def save(user: User | None, name: str, refs: Sequence[str], *, shared: bool | None = None) -> Panel:
    """Makes or replaces the person's panel of this name. It stays as shared as it was."""
    name = " ".join(printable(name).split())
    with transaction.atomic():
        panel = _own(user, name) or Panel(owner=user, name=name)
        panel.councilor_ids = list(refs)
        panel.shared = panel.shared if shared is None else shared
        check(panel)
        panel.save()
    return panel


def check(panel: Panel) -> None:
    """Refuses a panel that could not be seated as it is meant. Its ids become the library's own."""
    if not 0 < len(panel.name) <= LONGEST_NAME:
        raise CouncilError(f"A panel's name has 1 to {LONGEST_NAME} characters.")
    if not 0 < len(panel.councilor_ids) <= panels.MAX_SEATS:
        raise CouncilError(f"A panel has at least 1 and at most {panels.MAX_SEATS} seats.")
    others = Panel.objects.exclude(pk=panel.pk)
    if not panel.pk and others.filter(owner=panel.owner).count() >= MOST_PANELS:
        raise CouncilError(f"You can keep {MOST_PANELS} panels. Forget one first.")
    if others.filter(owner=panel.owner, name=panel.name).exists():
        raise CouncilError(f"There is already a panel called {panel.name!r}. Choose another name.")
    panel.councilor_ids = list(dict.fromkeys(_id(ref, panel) for ref in panel.councilor_ids))
    public = (*BUILT_IN, *others.filter(shared=True).values_list("name", flat=True))
    if panel.shared and slug(panel.name) in map(slug, public):
        raise CouncilError(
            f"The site already has a panel called {panel.name!r}. Share yours under another name."
        )


def forget(user: User | None, name: str) -> None:
    if not (panel := _own(user, name)):
        raise CouncilError(
            f"You have no panel called {name[:LONGEST_NAME]!r}. Only your own can be removed."
        )
    panel.delete()


def _own(user: User | None, name: str) -> Panel | None:
    own = sorted(Panel.objects.filter(owner=user), key=lambda panel: panel.name != name)
    return next((panel for panel in own if slug(panel.name) == slug(name)), None)


def slug(name: str) -> str:
    return "-".join(name.casefold().split())


def built_in() -> list[Panel]:
    kinds = (Collection.Kind.STARTERS, Collection.Kind.ADVISERS)
    index.discover_built_in()
    shipped = Councilor.objects.filter(collection__kind__in=kinds)
    # In a checkout, a person's own ./council/finance is among the starters, and must not be taken.
    shipped = shipped.filter(Q(slug__in=panels.STARTER_ORDER) | Q(collection__kind=kinds[1]))
    handles = dict(shipped.values_list("slug", "handle"))
    return [
        Panel(name=name, shared=True, councilor_ids=[handles[s] for s in slugs if s in handles])
        for name, slugs in BUILT_IN.items()
    ]


def _id(ref: str, panel: Panel) -> str:
    if model := model_persona(printable(ref)):
        return model.id
    councilor = library.find(ref, panel.owner)
    if panel.shared and not councilor.shared:
        raise CouncilError(
            f"{councilor} is private, so others could not seat this panel. Share the councilor "
            "first, or keep the panel to yourself."
        )
    return str(councilor)


def _why_absent(ref: str, backends: Backends) -> str:
    if not (model := model_persona(ref)):
        return "It was removed or made private."
    if model.backend == "local":
        # Whoever seats it, the panel may have been saved by anyone.
        try:
            backends.check_local_model(model.model)
        except CouncilError as error:
            return str(error)
    return backends.problem(model.backend)
