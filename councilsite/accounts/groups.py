"""What follows when a group or its members change, wherever they are changed from.

Change members with `user.groups` or `group.user_set`: writing to their table sends no signal.
Access needs nothing from here: it is read from the memberships, and open pages watch those.
"""

from collections.abc import Iterable
from typing import Any

from django.contrib.auth.models import Group, User

from audit.log import Action, record
from councillib.names import label
from discussions.models import Discussion

Membership = User.groups.through


def on_membership_changed(
    instance: User | Group, action: str, pk_set: set[int] | None, **kwargs: Any
) -> None:
    """Receives `m2m_changed`, which Django sends inside the change's transaction."""
    # Every command loads this module, and few of them need the services behind polls.
    from decisions import polls

    if action.startswith("pre_"):
        changes = _changes(instance, pk_set)
        polls.lock_groups(group for group, _ in changes)
        for group, people in changes:
            if action == "pre_add":
                _log(group, "Added", people)
                polls.ask_joiners(group, people)
            else:
                _log(group, "Removed", group.user_set.filter(pk__in=[p.pk for p in people]))
    elif action != "post_add":
        blind = Discussion.objects.filter(blindfolds__isnull=False)
        polls.release_leavers(
            blind.filter(shares__group=instance)
            if isinstance(instance, Group)
            else Discussion.objects.filter(blindfolds__user=instance)
        )


def on_group_saving(instance: Group, raw: bool, **kwargs: Any) -> None:
    stored = Group.objects.filter(pk=instance.pk).first()
    if not raw and (stored is None or stored.name != instance.name):
        record(None, Action.GROUP, label(instance), f"Renamed from {stored}" if stored else "Made")


def on_group_deleting(instance: Group, **kwargs: Any) -> None:
    """Has everyone leave first, since Django would delete the memberships with no signal."""
    instance.user_set.clear()
    record(None, Action.GROUP, label(instance), "Deleted")


def _changes(instance: User | Group, ids: set[int] | None) -> list[tuple[Group, list[User]]]:
    """Returns each group that a change concerns, with its people. With no ids, all that it has."""
    if isinstance(instance, Group):
        people = instance.user_set.all() if ids is None else User.objects.filter(pk__in=ids)
        return [(instance, list(people.order_by("username")))] if people.exists() else []
    groups = instance.groups.all() if ids is None else Group.objects.filter(pk__in=ids)
    return [(group, [instance]) for group in groups.order_by("pk")]


def _log(group: Group, verb: str, people: Iterable[User]) -> None:
    for person in people:
        record(None, Action.GROUP, label(group), f"{verb} {person}")
