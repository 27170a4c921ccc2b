"""Git URLs: what is one, how it is shown, and which a person who is not staff may use."""

import re

from councillib.errors import CouncilError
from councillib.http import bracketed, public_addresses
from councillib.text import printable

_URL = re.compile(r"[a-zA-Z][\w+.-]*://|[\w.-]+@[\w.-]+:")
_CREDENTIALS = re.compile(r"(?<=://).*@|\?.*", re.DOTALL)
# Narrow on purpose: git must read the very host and port that were checked.
_PLAIN_HTTPS = re.compile(
    r"https://(?:[\w.~%:+=-]+@)?"
    r"(?P<host>(?:[a-z0-9-]+\.)+[a-z][a-z0-9-]*|(?:(?:0|[1-9]\d{0,2})\.){3}(?:0|[1-9]\d{0,2}))"
    r"(?::(?P<port>[1-9]\d{0,4}))?/[\w.~%/+-]+",
    re.ASCII | re.IGNORECASE,
)


def is_url(text: str) -> bool:
    return bool(_URL.match(text))


def shown(url: str) -> str:
    return printable(_CREDENTIALS.sub("", url) if "://" in url else url)


def hide_credentials(message: str, url: str) -> str:
    """Hides each piece of a URL's secrets on its own, since git repeats pieces in its errors."""
    secret = "/".join(_CREDENTIALS.findall(url)) if "://" in url else ""
    for piece in sorted(re.split(r"[:/@?&=]", secret), key=len, reverse=True):
        if len(piece) > 3:
            message = message.replace(piece, "***")
    return message


def repository_name(url: str) -> str:
    last = url.rstrip("/").removesuffix(".git").rstrip("/").replace(":", "/").rpartition("/")[2]
    return last[:255] or "repository"


def public_pin(url: str) -> str:
    """Makes `host:port:addresses` for curl, so that a second DNS answer cannot lead elsewhere."""
    match = _PLAIN_HTTPS.fullmatch(url)
    port = int(match["port"] or 443) if match else 0
    if not match or port > 65535:
        raise CouncilError(
            "Use a git URL of the form https://host/path. Only staff can add other kinds of "
            "URL, or a folder on the server."
        )
    host = match["host"].lower()
    addresses = map(bracketed, public_addresses(host, port))
    return f"{host}:{port}:{','.join(addresses)}"
