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


def is_awaited(name: str) -> bool:
    """Say whether the next sign-in would take a group of this name for one of the provider's."""
    listed = {ours for _, ours in values.kept_groups(SignOn.current().kept_groups)}
    untied = listed - set(KeptGroup.objects.values_list("name", flat=True))
    return name.upper() in {each.upper() for each in untied}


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
