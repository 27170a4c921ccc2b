"""Where the present work came from, so that a service can be audited without being told."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.db.models import TextChoices

if TYPE_CHECKING:
    from django.contrib.auth.models import User


class Via(TextChoices):
    PORTAL = "portal"
    ADMIN = "admin"
    API = "api", "API"
    MCP = "mcp", "MCP"
    COMMAND = "command"
    RETENTION = "retention"
    SERVER = "server"


@dataclass(frozen=True)
class Origin:
    via: Via
    # Asked only when there is something to record, by when a token has been checked.
    person: "Callable[[], User | None]" = lambda: None
    address: Callable[[], str | None] = lambda: None


_current: ContextVar[Origin | None] = ContextVar("origin", default=None)


def current() -> Origin:
    return _current.get() or Origin(Via.SERVER)


@contextmanager
def coming_from(origin: Origin) -> Iterator[None]:
    token = _current.set(origin)
    try:
        yield
    finally:
        _current.reset(token)
