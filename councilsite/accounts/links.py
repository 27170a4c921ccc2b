"""One-time links: for the owner's account, an invitation, or a new password."""

import secrets
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from councillib.owner import site_owner
from councilsite.accounts.access import may_invite, may_manage
from councilsite.accounts.digests import digest
from councilsite.accounts.models import Link

LIFETIMES = {
    Link.Purpose.SETUP: timedelta(days=7),
    Link.Purpose.INVITATION: timedelta(days=7),
    Link.Purpose.RESET: timedelta(days=1),
}


def setup_path() -> str | None:
    return None if site_owner() else _issue(Link.Purpose.SETUP)


def invitation_path(made_by: User, *, note: str = "", makes_staff: bool = False) -> str:
    return _issue(Link.Purpose.INVITATION, made_by=made_by, note=note, makes_staff=makes_staff)


def reset_path(made_by: User, user: User) -> str:
    user.reset_links.all().delete()
    return _issue(Link.Purpose.RESET, made_by=made_by, user=user)


def _issue(purpose: Link.Purpose, **fields: Any) -> str:
    now, token = timezone.now(), secrets.token_urlsafe(32)
    Link.objects.filter(expires_at__lte=now).delete()
    Link.objects.create(
        purpose=purpose, digest=digest(token), expires_at=now + LIFETIMES[purpose], **fields
    )
    # In the query, because Django logs paths.
    return f"{reverse(f'accounts:{purpose}')}?token={token}"


def unexpired(purpose: Link.Purpose) -> QuerySet[Link]:
    links = Link.objects.filter(purpose=purpose, expires_at__gt=timezone.now())
    return links.select_related("made_by", "user")


def usable(link: Link) -> bool:
    """Say whether its maker could still make it: either side may have changed rank since."""
    if link.made_by is None:
        return site_owner() is None
    if link.user is None:
        return may_invite(link.made_by, as_staff=link.makes_staff)
    return link.user.is_active and may_manage(link.made_by, link.user)


def spend(link: Link) -> bool:
    """Use the link up. Of several requests that try at once, one gets True."""
    # Each start of the server prints a set-up link, and together they make one owner.
    same = {"purpose": link.purpose} if link.purpose == Link.Purpose.SETUP else {"pk": link.pk}
    deleted, _ = Link.objects.filter(**same).delete()
    return deleted > 0
