"""Turns the `COUNCIL_` addresses into Django settings."""

import re
from email.utils import parseaddr
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from councillib.errors import CouncilError
from councillib.http import bracketed
from councillib.logs import keep_secret
from councillib.this_machine import is_localhost

DEFAULT_PORTS = {"http": 80, "https": 443}
SMTP_PORTS = {"smtp": 25, "smtp+starttls": 587, "smtps": 465}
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


def mail_server(url: str, site: str) -> dict[str, Any]:
    """The arguments of Django's SMTP backend; empty if no e-mail is to be sent."""
    if not url:
        return {}
    problem = CouncilError(
        "COUNCIL_SMTP_URL must look like smtp://USER:PASSWORD@HOST:587, or begin with "
        "smtp+starttls:// or smtps://. The login is optional, and is ASCII with special characters "
        "percent-encoded. Unset it to send no e-mail."
    )
    try:
        parts = urlsplit(url.strip())
        host, port = parts.hostname, parts.port
    except ValueError:  # Its message may repeat part of the password.
        raise problem from None
    user, password = unquote(parts.username or ""), keep_secret(unquote(parts.password or ""))
    has_extras = parts.path.strip("/") or parts.query or parts.fragment
    is_login_whole = bool(user) == bool(password) and (user + password).isascii()
    if parts.scheme not in SMTP_PORTS or not host or has_extras or not is_login_whole:
        raise problem
    if not site:
        raise CouncilError(
            "COUNCIL_SMTP_URL needs COUNCIL_URL, for the links in e-mails. Set it to the address "
            "at which people open Council, such as http://127.0.0.1:8000."
        )
    # A password never crosses a network in the clear.
    needs_starttls = parts.scheme == "smtp" and user and not is_localhost(host)
    scheme = "smtp+starttls" if needs_starttls else parts.scheme
    return {
        "host": host,
        "port": port or SMTP_PORTS[scheme],
        "username": user,
        "password": password,
        "use_tls": scheme == "smtp+starttls",
        "use_ssl": scheme == "smtps",
    }


def mail_sender(sender: str, site: str) -> str:
    if not (sender := sender.strip()):
        host = urlsplit(site).hostname or ""
        is_a_name = re.fullmatch(r"[\w.-]*[a-z][\w-]*", host)
        return f"Council <council@{host if is_a_name else 'localhost'}>"
    address = parseaddr(sender)[1]
    is_whole = sender.isprintable() and sender.removesuffix(">").endswith(address)
    if not (is_whole and re.fullmatch(r"[\w.+-]+@[\w.-]+", address, re.ASCII)):
        raise CouncilError(
            "COUNCIL_MAIL_FROM must look like council@example.com or Council <council@example.com>."
        )
    return sender


def metrics_token(token: str) -> str:
    if (token := token.strip()) and not re.fullmatch(r"[!-~]{16,}", token):
        raise CouncilError(
            "COUNCIL_METRICS_TOKEN must be at least 16 letters, digits or signs, with no spaces. "
            "`openssl rand -hex 24` makes one. Unset it to turn /metrics off."
        )
    return token


def _require_scale_extra(variable: str, module: str) -> None:
    if find_spec(module) is None:
        raise CouncilError(f"{variable} needs Council's `scale` extra. Install Council with it.")
