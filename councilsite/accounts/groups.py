"""Who is in which group, and what follows when that changes, wherever it is changed from."""

from collections.abc import Iterable
from typing import Any

from django.contrib.auth.models import Group, User
from django.db import transaction

from audit.log import Action, record

Membership = User.groups.through


def set_members(group: Group, people: Iterable[User]) -> None:
    group.user_set.set(people)


def set_groups_of(user: User, groups: Iterable[Group]) -> None:
    """Makes these the person's only groups."""
    with transaction.atomic():
        user.groups.set(groups)


def on_membership_changed(
    instance: User | Group, action: str, pk_set: set[int] | None, **kwargs: Any
) -> None:
    """Receives `m2m_changed`, which Django sends inside the change's transaction."""
    if action == "pre_add":
        for group, people in _named(instance, pk_set or set()):
            _log(group, "Added", people)
    elif action in ("pre_remove", "pre_clear"):
        for group, people in _named(instance, pk_set):
            _log(group, "Removed", list(group.user_set.filter(pk__in=[p.pk for p in people])))


def _named(instance: User | Group, ids: set[int] | None) -> list[tuple[Group, list[User]]]:
    """Returns each group that a change concerns, with its people. With no ids, all that it has."""
    if isinstance(instance, Group):
        people = instance.user_set.all() if ids is None else User.objects.filter(pk__in=ids)
        return [(instance, list(people))]
    groups = instance.groups.all() if ids is None else Group.objects.filter(pk__in=ids)
    return [(group, [instance]) for group in groups.order_by("pk")]


def _log(group: Group, verb: str, people: Iterable[User]) -> None:
    for person in people:
        record(None, Action.GROUP, f"group {group}", f"{verb} {person}")
