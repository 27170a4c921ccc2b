"""Panels that have a name: a person's own, those shared with them, and the built-in ones."""

from collections.abc import Sequence
from typing import NotRequired, TypedDict

from django.contrib.auth.models import Group, User
from django.db import transaction
from django.db.models import Q

from audit.log import Action, record
from councillib.errors import CouncilError
from councillib.names import group_ids
from councillib.text import printable
from councilors import panels
from councilors import services as library
from councilors.models import Collection, Councilor, check_reach, reach_phrase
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
    # Of the person's own panel, if it has any.
    groups: NotRequired[list[str]]


def described(panel: Panel, user: User | None) -> Described:
    is_own = panel.pk is not None and panel.owner == user
    entry = Described(
        name=panel.name, councilors=panel.councilor_ids, kind=panel.reach, editable=is_own
    )
    if is_own and (groups := sorted(map(str, panel.groups.all()))):
        entry["groups"] = groups
    return entry


def available(user: User | None) -> list[Panel]:
    """Lists the person's own, then the built-in and shared ones that have other names."""
    reaching = Q(owner=user) | Q(shared=True)
    if user:
        links = Panel.groups.through.objects.filter(group__in=group_ids(user))
        reaching |= Q(pk__in=links.values("panel"))
    found = Panel.objects.filter(reaching).select_related("owner").prefetch_related("groups")
    rows = list(found.order_by("name", "pk"))
    own = [row for row in rows if row.owner == user]
    theirs = sorted((row for row in rows if row.owner != user), key=lambda row: not row.shared)
    _withhold(user, theirs)
    taken = {slug(row.name) for row in own}
    return own + _told_apart([p for p in (*built_in(), *theirs) if slug(p.name) not in taken])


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
    handles, refs = set(visible.values_list("handle", flat=True)), []
    gone = f"{panel.withheld} of its councilors cannot be seated: removed, or not shared with you."
    absent = [gone] if panel.withheld else []
    for ref in panel.councilor_ids:
        if problem := "" if ref in handles else _why_absent(ref, backends):
            absent.append(f"{ref} is not seated. {problem}")
        else:
            refs.append(ref)
    return refs, absent


def save(
    user: User | None,
    name: str,
    refs: Sequence[str],
    *,
    shared: bool | None = None,
    groups: Sequence[Group] | None = None,
) -> Panel:
    """Makes or replaces the person's panel of this name. Unless told, it stays as shared as it was.

    `shared` means with the site. Groups take it from the site, and the site from any groups.
    """
    name = " ".join(printable(name).split())
    with transaction.atomic():
        panel = _own(user, name) or Panel(owner=user, name=name)
        before = reach_of(panel)
        if groups is None:
            groups = list(panel.groups.all()) if panel.pk and shared is None else []
        panel.councilor_ids = list(refs)
        panel.shared = panel.shared and not groups if shared is None else shared
        check(panel, groups)
        panel.save()
        panel.groups.set(groups)
        log_sharing(user, panel, before)
    return panel


def reach_of(panel: Panel) -> str:
    return reach_phrase(panel.shared, panel.groups.all() if panel.pk else ())


def log_sharing(actor: User | None, panel: Panel, before: str) -> None:
    # By its number, since a name such as "Layoffs" may be a secret.
    if (now := reach_of(panel)) != before:
        record(actor, Action.SHARING, f"panel {panel.pk}", f"Now {now}")


def check(panel: Panel, groups: Sequence[Group]) -> None:
    """Refuses a panel that could not be seated as it is meant. Its ids become the library's own."""
    check_reach(panel.shared, groups)
    if not 0 < len(panel.name) <= LONGEST_NAME:
        raise CouncilError(f"A panel's name has 1 to {LONGEST_NAME} characters.")
    if not 0 < len(panel.councilor_ids) <= panels.MAX_SEATS:
        raise CouncilError(f"A panel has at least 1 and at most {panels.MAX_SEATS} seats.")
    others = Panel.objects.exclude(pk=panel.pk)
    if not panel.pk and others.filter(owner=panel.owner).count() >= MOST_PANELS:
        raise CouncilError(f"You can keep {MOST_PANELS} panels. Forget one first.")
    if others.filter(owner=panel.owner, name=panel.name).exists():
        raise CouncilError(f"There is already a panel called {panel.name!r}. Choose another name.")
    panel.councilor_ids = list(
        dict.fromkeys(_id(ref, panel, groups) for ref in panel.councilor_ids)
    )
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


def _withhold(user: User | None, others: Sequence[Panel]) -> None:
    """Takes the councilors that the person may not see out of other people's panels, in memory."""
    visible = Councilor.objects.visible_to(user)
    named = visible.filter(handle__in={ref for panel in others for ref in panel.councilor_ids})
    handles = set(named.values_list("handle", flat=True))
    for panel in others:
        kept = [ref for ref in panel.councilor_ids if ref in handles or model_persona(ref)]
        panel.withheld, panel.councilor_ids = len(panel.councilor_ids) - len(kept), kept


def _told_apart(others: list[Panel]) -> list[Panel]:
    """Adds its owner to a name that is taken, as two groups can each have a "Pricing"."""
    taken = set()
    for panel in others:
        if slug(panel.name) in taken:
            panel.name = f"{panel.name} ({panel.owner})"
        taken.add(slug(panel.name))
    return others


def slug(name: str) -> str:
    return "-".join(name.casefold().split())


def built_in() -> list[Panel]:
    kinds = (Collection.Kind.STARTERS, Collection.Kind.ADVISERS)
    shipped = Councilor.objects.filter(collection__kind__in=kinds)
    # In a checkout, a person's own ./council/finance is among the starters, and must not be taken.
    shipped = shipped.filter(Q(slug__in=panels.STARTER_ORDER) | Q(collection__kind=kinds[1]))
    handles = dict(shipped.values_list("slug", "handle"))
    if any(slug not in handles for slugs in BUILT_IN.values() for slug in slugs):
        index.discover_built_in()
        handles = dict(shipped.values_list("slug", "handle"))
    return [
        Panel(name=name, shared=True, councilor_ids=[handles[s] for s in slugs if s in handles])
        for name, slugs in BUILT_IN.items()
    ]


def _id(ref: str, panel: Panel, groups: Sequence[Group]) -> str:
    if model := model_persona(printable(ref)):
        return model.id
    councilor = library.find(ref, panel.owner)
    if panel.shared and not councilor.shared:
        raise CouncilError(
            f"{councilor} is private or for groups only, so others could not seat this panel. "
            "Share the councilor with the site first, or share the panel less widely."
        )
    if not councilor.shared and (left_out := set(groups) - set(councilor.groups.all())):
        raise CouncilError(
            f"{councilor} is not shared with {min(map(str, left_out))}, so its members could not "
            "seat this panel. Share the councilor with them first, or leave it out."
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
    # One that is ruled out gets a stand-in.
    return "" if backends.refusal(model.backend) else backends.problem(model.backend)
