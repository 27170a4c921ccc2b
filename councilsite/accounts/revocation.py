"""Ends sign-ins, tokens and links for good when an account changes, wherever it is saved from."""

from typing import Any

from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import User
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from django.db.models import Q

from councilsite.accounts.links import usable
from councilsite.accounts.models import Link

_KEEPS_TOKENS = "_keeps_api_tokens"


def keep_tokens(user: User) -> None:
    """Mark a password change as made by someone who knew the old one, and so not a reset."""
    setattr(user, _KEEPS_TOKENS, True)


def revoke_on_save(
    instance: User, raw: bool, update_fields: frozenset[str] | None, **kwargs: Any
) -> None:
    if raw or instance.pk is None or update_fields == frozenset(["last_login"]):
        return
    stored = User.objects.filter(pk=instance.pk).first()
    if stored is None:
        return

    def changes(name: str) -> bool:
        is_saved = update_fields is None or name in update_fields
        return is_saved and getattr(stored, name) != getattr(instance, name)

    # On reactivation too, since `update()` and SQL deactivate without a signal.
    if changes("is_active"):
        end_access(stored)
    if changes("password") and not _is_rehash(instance, update_fields):
        stored.reset_links.all().delete()
        if not vars(instance).pop(_KEEPS_TOKENS, False):
            stored.api_tokens.all().delete()
            if instance.has_usable_password():
                # Whoever knew the old password could have linked the account to themselves.
                stored.identities.filter(joined=False).delete()
    if changes("is_staff") or changes("is_superuser"):
        _end_lapsed_links(instance)


def _is_rehash(user: User, update_fields: frozenset[str] | None) -> bool:
    """Django stores the same password under a stronger hash when someone signs in."""
    was_set = vars(user).get("_password") is not None or not user.has_usable_password()
    return update_fields == frozenset(["password"]) and not was_set


def end_access(user: User) -> None:
    """End their sign-ins and tokens, and the links that were made for them or by them."""
    _end_sessions(user)
    user.api_tokens.all().delete()
    user.brief_links.all().delete()
    Link.objects.filter(Q(user=user) | Q(made_by=user)).delete()


def _end_sessions(user: User) -> None:
    # A session names its user only inside its signed data.
    decode = SessionStore().decode
    sessions = Session.objects.values_list("pk", "session_data").iterator()
    theirs = [key for key, data in sessions if decode(data).get(SESSION_KEY) == str(user.pk)]
    Session.objects.filter(pk__in=theirs).delete()


def _end_lapsed_links(user: User) -> None:
    """Delete the links that this change of rank voids, so that undoing it revives none."""
    for link in Link.objects.filter(Q(user=user) | Q(made_by=user)):
        if link.made_by_id == user.pk:
            link.made_by = user
        else:
            link.user = user
        if not usable(link):
            link.delete()
