"""Tells django-axes who is trying to sign in, and from where."""

import unicodedata
from ipaddress import ip_address
from typing import Any

from axes.models import AccessAttempt
from django.conf import settings
from django.db.models import Sum
from django.http import HttpRequest
from django.utils import timezone

from councillib.text import printable


def client_address(request: HttpRequest) -> str | None:
    peer: str | None = request.META.get("REMOTE_ADDR")
    # The proxy adds the last entry. Anything before it is whatever the client claimed.
    forwarded = request.headers.get("X-Forwarded-For", "").rpartition(",")[2].strip()
    try:
        return str(ip_address(forwarded)) if _is_proxy(peer) else peer
    except ValueError:
        return peer


def _is_proxy(peer: str | None) -> bool:
    if settings.COUNCIL_URL.startswith("https://"):
        return True
    return bool(settings.COUNCIL_URL) and ip_address(peer or "").is_loopback


def attempted_username(request: HttpRequest, credentials: dict[str, Any] | None) -> str:
    """Read the name as the sign-in form does, so that another spelling earns no more tries."""
    typed = (credentials or request.POST).get("username") or ""
    return unicodedata.normalize("NFKC", printable(typed).strip())[:150]


def locked_usernames() -> set[str | None]:
    since = timezone.now() - settings.AXES_COOLOFF_TIME
    # Axes keeps a row for each browser, and counts them together.
    pairs = AccessAttempt.objects.filter(attempt_time__gte=since).values("username", "ip_address")
    counted = pairs.annotate(failures=Sum("failures_since_start"))
    return {pair["username"] for pair in counted.filter(failures__gte=settings.AXES_FAILURE_LIMIT)}


def unlock(username: str) -> None:
    AccessAttempt.objects.filter(username=username).delete()
