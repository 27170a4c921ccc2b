"""Keeps short the session that holds a visitor's state, since anyone can begin one."""

from typing import Any

from django.http import HttpRequest

VISIT_SECONDS = 3600


def keep_briefly(request: HttpRequest) -> None:
    request.session.clear_expired()
    request.session.set_expiry(VISIT_SECONDS)


def keep_as_usual(request: HttpRequest, **kwargs: Any) -> None:
    """Receives `user_logged_in`, since the visitor may turn back and use a password."""
    request.session.set_expiry(None)
