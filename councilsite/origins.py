"""Keeps other sites' pages from opening sockets with a visitor's cookie."""

from typing import Any

from channels.security.websocket import WebsocketDenier
from django.conf import settings
from django.http.request import split_domain_port, validate_host


class SameOriginOnly:
    """Stricter than Channels' own check, which trusts every port of an allowed host."""

    def __init__(self, application: Any) -> None:
        self.application = application

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        headers = dict(scope["headers"])
        origin, host = (headers.get(name, b"").decode("latin-1") for name in (b"origin", b"host"))
        application = self.application if is_ours(origin, host) else WebsocketDenier()
        await application(scope, receive, send)


def is_ours(origin: str, host: str) -> bool:
    if origin in settings.CSRF_TRUSTED_ORIGINS:
        return True
    if settings.SECURE_SSL_REDIRECT:
        return False
    domain, _ = split_domain_port(host)
    return origin == f"http://{host}" and validate_host(domain, settings.ALLOWED_HOSTS)
