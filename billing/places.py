"""Addresses in the one form in which staff's marks are compared with them."""

from collections.abc import Iterable
from urllib.parse import unquote, urlsplit

from councillib.http import bracketed

PORTS = {"http": 80, "https": 443, "smtp": 25}


def normal(url: str) -> str:
    """Returns the scheme, host, port and path, or "" if two programs could read it differently."""
    try:
        parts = urlsplit(url)
        host, port = parts.hostname, parts.port
    except ValueError:
        return ""
    is_plain = url.isprintable() and "\\" not in url and " " not in url
    climbs = ".." in unquote(unquote(parts.path))
    if not (host and is_plain and parts.scheme in PORTS) or climbs:
        return ""
    place = bracketed(host)
    if port not in (None, PORTS[parts.scheme]):
        place += f":{port}"
    return f"{parts.scheme}://{place}{parts.path.rstrip('/')}"


def is_marked(url: str, marks: Iterable[str]) -> bool:
    return any(f"{normal(url)}/".startswith(f"{mark}/") for mark in marks if mark)


def host_of(url: str) -> str:
    """Returns the host and any port, with no password, path or query."""
    return (
        url.partition("://")[2].split("/")[0].split("?")[0].split("#")[0].rpartition("@")[2][:260]
    )
