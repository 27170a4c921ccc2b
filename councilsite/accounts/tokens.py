"""Bearer tokens for the API."""

import secrets
from collections.abc import Collection
from datetime import timedelta

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone

from councilsite.accounts.digests import digest
from councilsite.accounts.models import ApiToken

# Noting every use would turn each read through the API into a write.
USE_NOTED_EVERY = timedelta(minutes=1)


def create_token(user: User, name: str) -> str:
    """Create a token and return its secret, which cannot be recovered afterwards."""
    raw = f"council_{secrets.token_urlsafe(32)}"
    ApiToken.objects.create(user=user, name=name, digest=digest(raw), last_characters=raw[-4:])
    return raw


def bearer_of(request: HttpRequest) -> str:
    """Return the bearer token that was sent, or ""."""
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def user_for_token(raw: str) -> User | None:
    token = _valid([raw]).select_related("user").first()
    if token is None:
        return None
    now = timezone.now()
    if token.last_used_at is None or now - token.last_used_at > USE_NOTED_EVERY:
        ApiToken.objects.filter(pk=token.pk).update(last_used_at=now)
    return token.user


def valid_tokens(raws: Collection[str]) -> dict[str, set[int | None]]:
    """Return those that still work, each with the ids of its person's groups."""
    groups: dict[str, set[int | None]] = {}
    for found, group in _valid(raws).values_list("digest", "user__groups"):
        groups.setdefault(found, set()).add(group)
    return {raw: groups[digest(raw)] for raw in raws if digest(raw) in groups}


def _valid(raws: Collection[str]) -> QuerySet[ApiToken]:
    return ApiToken.objects.filter(digest__in=[digest(raw) for raw in raws], user__is_active=True)
