"""Turns the `COUNCIL_` addresses into Django settings."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from councillib.errors import CouncilError

DEFAULT_PORTS = {"http": 80, "https": 443}
POSTGRES_DEFAULTS = {
    "connect_timeout": 10,
    # Without these, a query to a machine that has vanished waits for many minutes.
    "keepalives_idle": 10,
    "tcp_user_timeout": 30_000,
    # No frozen process keeps a lock for ever. The admin may run git inside a transaction.
    "options": "-c idle_in_transaction_session_timeout=5min",
}
# A pool that keeps trying to reconnect pauses for longer each time, and is late after an outage.
POOL = {"min_size": 1, "max_size": 20, "timeout": 10, "reconnect_timeout": 5}


def site_origin(url: str) -> str:
    """The address as a browser writes it in an Origin header; empty if there is none."""
    if not url:
        return ""
    problem = CouncilError(
        "COUNCIL_URL must be an http or https address with no path, "
        "such as https://council.example.com."
    )
    try:
        parts = urlsplit(url.strip())
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
    except ValueError as error:
        raise problem from error
    if parts.scheme not in DEFAULT_PORTS or not host or parts.path.strip("/"):
        raise problem
    suffix = "" if port in (None, DEFAULT_PORTS[parts.scheme]) else f":{port}"
    return f"{parts.scheme}://{bracketed(host)}{suffix}"


def bracketed(host: str) -> str:
    """The host as it appears in a URL."""
    return f"[{host}]" if ":" in host else host


def allowed_hosts(origin: str) -> list[str]:
    host = urlsplit(origin).hostname
    return ["localhost", "127.0.0.1", "[::1]", *([bracketed(host)] if host else [])]


def sqlite_database(path: Path) -> dict[str, Any]:
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": path,
        "OPTIONS": {
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;"
            # Zeroes deleted rows. Only some builds of SQLite do so unasked.
            " PRAGMA secure_delete=ON",
            "timeout": 20,
            # A transaction that reads and then writes would otherwise fail at once under load.
            "transaction_mode": "IMMEDIATE",
        },
    }


def postgres_database(url: str) -> dict[str, Any]:
    _require_scale_extra("COUNCIL_DATABASE_URL", "psycopg_pool")
    from psycopg import ProgrammingError
    from psycopg.conninfo import conninfo_to_dict

    try:
        options = conninfo_to_dict(url)
    except ProgrammingError:  # Its message would repeat the password.
        options = {}
    if "://" not in url or not options.get("dbname"):
        raise CouncilError(
            "COUNCIL_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST:5432/NAME, "
            "with special characters percent-encoded. Unset it to use SQLite."
        )
    return {
        "ENGINE": "councilsite.postgres",
        "NAME": options.pop("dbname"),
        **{key.upper(): options.pop(key, "") for key in ("user", "password", "host", "port")},
        "OPTIONS": {**POSTGRES_DEFAULTS, **options, "pool": POOL},
    }


def channel_layer(redis_url: str) -> dict[str, Any]:
    if not redis_url:
        return {"BACKEND": "channels.layers.InMemoryChannelLayer"}
    _require_scale_extra("COUNCIL_REDIS_URL", "channels_redis")
    if not redis_url.startswith(("redis://", "rediss://", "unix://")):
        raise CouncilError("COUNCIL_REDIS_URL must look like redis://HOST:6379/0.")
    return {
        "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
        "CONFIG": {"hosts": [redis_url], "prefix": "council"},
    }


def _require_scale_extra(variable: str, module: str) -> None:
    if find_spec(module) is None:
        raise CouncilError(f"{variable} needs Council's `scale` extra. Install Council with it.")
