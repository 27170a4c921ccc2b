"""Bearer tokens for the API."""

import secrets
from datetime import timedelta

from django.contrib.auth.models import User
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


def user_for_token(raw: str) -> User | None:
    matching = ApiToken.objects.filter(digest=digest(raw), user__is_active=True)
    token = matching.select_related("user").first()
    if token is None:
        return None
    now = timezone.now()
    if token.last_used_at is None or now - token.last_used_at > USE_NOTED_EVERY:
        ApiToken.objects.filter(pk=token.pk).update(last_used_at=now)
    return token.user
