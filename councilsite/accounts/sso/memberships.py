"""Keeps groups in step with the provider's claim, and leaves alone what was done by hand."""

from typing import Any

from django.contrib.auth.models import Group, User

from councilsite.accounts.sso import values
from councilsite.accounts.sso.models import ClaimedMembership, KeptGroup, SignOn


def kept_groups(sign_on: SignOn) -> list[tuple[str, Group]]:
    """Return each listed group of the provider's with its group here, which is made if need be."""
    pairs = values.kept_groups(sign_on.kept_groups)
    known = {kept.name: kept.group for kept in KeptGroup.objects.select_related("group")}
    for _, name in pairs:
        if name not in known:
            group = Group.objects.filter(name__iexact=name).order_by("pk").first()
            known[name] = group or Group.objects.create(name=name)
            KeptGroup.objects.create(name=name, group=known[name])
    if unlisted := known.keys() - {name for _, name in pairs}:
        KeptGroup.objects.filter(name__in=unlisted).delete()
    return [(theirs, known[name]) for theirs, name in pairs]


def follow_claim(user: User, sign_on: SignOn, claimed: set[str]) -> None:
    """Needs a transaction."""
    wanted = {group.pk for theirs, group in kept_groups(sign_on) if theirs in claimed}
    ended = ClaimedMembership.objects.filter(user=user).exclude(group__in=wanted)
    if left := list(ended.values_list("group", flat=True)):
        user.groups.remove(*left)
        ended.delete()
    if new := sorted(wanted - set(user.groups.values_list("pk", flat=True))):
        user.groups.add(*new)
        ClaimedMembership.objects.bulk_create(
            ClaimedMembership(user=user, group_id=pk) for pk in new
        )


def forget_claim(instance: User | Group, action: str, pk_set: set[int], **kwargs: Any) -> None:
    """Receives `m2m_changed`: whoever is taken out of a group and put back is there by hand."""
    if action == "post_add" and pk_set:
        one, many = ("user", "group") if isinstance(instance, User) else ("group", "user")
        ClaimedMembership.objects.filter(**{one: instance, f"{many}__in": pk_set}).delete()
