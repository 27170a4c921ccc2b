"""Admits a program to the addresses that are served ahead of Django's middleware.

Their answers take minutes, for which a view would hold a thread.
"""

import io
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ParamSpec, TypeVar

from channels.db import database_sync_to_async
from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import DisallowedHost
from django.core.handlers.asgi import ASGIRequest

from councilsite.accounts.lockout import client_address
from councilsite.accounts.tokens import bearer_of, user_for_token
from councilsite.errors import RefusedError

P = ParamSpec("P")
T = TypeVar("T")

NO_TOKEN = (
    "The token is missing, wrong or revoked. Make one with `council token create USERNAME` or in "
    "Settings, and send it as `Authorization: Bearer TOKEN`."
)
HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


@dataclass(frozen=True)
class Caller:
    user: User
    host: str
    address: str | None
    token: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)


async def admit(scope: Any) -> Caller:
    """Checks the host, the scheme and the token. Cookies count for nothing."""
    request = ASGIRequest({**scope, "query_string": b""}, io.BytesIO())
    try:
        host = request.get_host()
    except DisallowedHost:
        detail = "This is not the site's host name. Use the address at which you open the portal."
        raise RefusedError(400, "wrong_host", detail) from None
    if settings.SECURE_SSL_REDIRECT and not request.is_secure():
        raise RefusedError(403, "not_secure", f"Use {settings.COUNCIL_URL}, and not plain http.")
    token = bearer_of(request)
    user = await on_a_thread(holder_of, token)
    return Caller(user, host, client_address(request), token, request.headers)


def holder_of(token: str) -> User:
    if user := user_for_token(token):
        return user
    raise RefusedError(401, "unauthorized", NO_TOKEN)


async def on_a_thread(work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Runs blocking work, and then gives back the thread and its database connection."""
    result: T = await database_sync_to_async(work, thread_sensitive=False)(*args, **kwargs)
    return result


async def send_head(send: Any, status: int, media_type: str, headers: Mapping[str, str]) -> None:
    challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    named = {"Content-Type": media_type, **HEADERS, **challenge, **headers}
    encoded = [(name.lower().encode(), value.encode()) for name, value in named.items()]
    await send({"type": "http.response.start", "status": status, "headers": encoded})


async def send_json(send: Any, status: int, body: object, headers: Mapping[str, str]) -> None:
    data = json.dumps(body).encode()
    await send_head(send, status, "application/json", {"Content-Length": str(len(data)), **headers})
    await send({"type": "http.response.body", "body": data})
