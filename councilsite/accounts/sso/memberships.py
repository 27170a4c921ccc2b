"""Keeps groups in step with the provider's claim, and leaves alone what was done by hand."""

from typing import Any

from django.contrib.auth.models import Group, User

from councillib import names
from councilsite.accounts.sso import values
from councilsite.accounts.sso.models import ClaimedMembership, KeptGroup, SignOn


def kept_groups(sign_on: SignOn) -> list[tuple[str, Group]]:
    """Return each listed group of the provider's with its group here, which is made if need be."""
    pairs = values.kept_groups(sign_on.kept_groups)
    listed = {name: [theirs for theirs, ours in pairs if ours == name] for _, name in pairs}
    known = {kept.name: kept for kept in KeptGroup.objects.select_related("group")}
    unlisted = [kept for kept in known.values() if kept.name not in listed]
    for name, follows in listed.items():
        kept = known[name] = known.get(name) or KeptGroup(
            name=name, group=_group_for(name, follows, unlisted)
        )
        if kept.follows != follows:
            kept.follows = follows
            kept.save()
    if unlisted:
        KeptGroup.objects.filter(pk__in=[kept.pk for kept in unlisted]).delete()
        # Their people stay, as if added by hand, so that no rule of theirs is shed.
        ClaimedMembership.objects.exclude(group__in=KeptGroup.objects.values("group")).delete()
    return [(theirs, known[name].group) for theirs, name in pairs]


def _group_for(name: str, follows: list[str], unlisted: list[KeptGroup]) -> Group:
    """Return the group of that name, or else rename the one that followed the same until now."""
    if group := names.groups_called(name).first():
        return group
    for kept in unlisted:
        is_free = not KeptGroup.objects.filter(group=kept.group).exclude(pk=kept.pk).exists()
        if is_free and not set(follows).isdisjoint(kept.follows):
            kept.group.name = name
            kept.group.save()
            return kept.group
    return Group.objects.create(name=name)


def is_reserved(name: str, group: Group) -> bool:
    """Say whether giving the group this name could get it taken for one of the provider's."""
    listed = [ours for _, ours in values.kept_groups(SignOn.current().kept_groups)]
    tied = dict(KeptGroup.objects.values_list("name", "group"))
    return any(tied.get(each) != group.pk for each in listed if each.lower() == name.lower())


def follow_claim(user: User, sign_on: SignOn, claimed: set[str]) -> None:
    """Needs a transaction."""
    wanted = {group.pk for theirs, group in kept_groups(sign_on) if theirs in claimed}
    # Joining comes first, so that someone who moves between two groups stays in a poll of both.
    if new := sorted(wanted - set(user.groups.values_list("pk", flat=True))):
        user.groups.add(*new)
        ClaimedMembership.objects.bulk_create(
            ClaimedMembership(user=user, group_id=pk) for pk in new
        )
    ended = ClaimedMembership.objects.filter(user=user).exclude(group__in=wanted)
    if left := list(ended.values_list("group", flat=True)):
        user.groups.remove(*left)
        ended.delete()


def forget_claim(instance: User | Group, action: str, pk_set: set[int], **kwargs: Any) -> None:
    """Receives `m2m_changed`: whoever is taken out of a group and put back is there by hand."""
    if action == "post_add" and pk_set:
        one, many = ("user", "group") if isinstance(instance, User) else ("group", "user")
        ClaimedMembership.objects.filter(**{one: instance, f"{many}__in": pk_set}).delete()
