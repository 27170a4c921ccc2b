"""Fetching, or posting to, an address that somebody else chose."""

import io
import ipaddress
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import IO, TYPE_CHECKING

from councillib.errors import CouncilError
from councillib.text import printable

if TYPE_CHECKING:
    import aiohttp

# Is told each address before it is connected to, redirects too, and raises to forbid it.
Visit = Callable[[str], Awaitable[None]]

FETCH_SECONDS = 30
POST_SECONDS = 10
CONNECT_SECONDS = 10
MAX_REDIRECTS = 10

_HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; Council)"}
_PRIVATE = "it leads to a private or local address, and only public ones may be reached from here"
_IPV6_UNICAST = ipaddress.ip_network("2000::/3")
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
# Older releases of `ipaddress` call most of this block global.
_PROTOCOL_ASSIGNMENTS = ipaddress.ip_network("192.0.0.0/24")


@dataclass(frozen=True)
class Fetched:
    """`url` is where the redirects ended."""

    url: str
    media_type: str
    data: bytes = field(repr=False)


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv4Address):
        return ip.is_global and not ip.is_multicast and ip not in _PROTOCOL_ASSIGNMENTS
    # Some IPv6 addresses are only a wrapping around an IPv4 one.
    if ip in _NAT64:
        return is_public(str(ipaddress.IPv4Address(ip.packed[-4:])))
    if wrapped := ip.ipv4_mapped or ip.sixtofour:
        return is_public(str(wrapped))
    return ip.is_global and ip in _IPV6_UNICAST


def public_addresses(host: str, port: int) -> list[str]:
    """The host's addresses, for a program that must be pinned to them. All must be public."""
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise CouncilError(f"No host called {printable(host)} was found. Check the name.") from None
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    if not all(map(is_public, addresses)):
        raise CouncilError(f"Could not reach {printable(host)}: {_PRIVATE}.")
    return addresses


def is_web_address(text: str) -> bool:
    return text.lower().startswith(("https://", "http://"))


def bracketed(host: str) -> str:
    """Returns the host as it appears in a URL."""
    return f"[{host}]" if ":" in host else host


def without_credentials(url: str) -> str:
    """The address as it may be shown and stored."""
    scheme, separator, rest = url.partition("://")
    host, slash, path = rest.partition("/")
    return printable(scheme + separator + host.rpartition("@")[2] + slash + path)


async def fetch(url: str, *, allow_private: bool, max_bytes: int) -> Fetched:
    """Fetch something small into memory."""
    body = io.BytesIO()
    final, media_type = await download(url, body, allow_private=allow_private, max_bytes=max_bytes)
    return Fetched(final, media_type, body.getvalue())


async def download(
    url: str, file: IO[bytes], *, allow_private: bool, max_bytes: int, visit: Visit | None = None
) -> tuple[str, str]:
    """Write what an address holds to a file. Return where the redirects ended, and its type."""
    if url.partition(":")[0].strip().lower() not in ("http", "https"):
        raise _failure(url, "only http and https addresses can be read")

    async def hop(
        request: "aiohttp.ClientRequest", send: "aiohttp.ClientHandlerType"
    ) -> "aiohttp.ClientResponse":
        if visit:
            try:
                await visit(str(request.url))
            except CouncilError as refusal:
                raise CouncilError(f"Did not read {without_credentials(url)}. {refusal}") from None
        return await send(request)

    async with (
        _session(FETCH_SECONDS, partial(_failure, url), allow_private=allow_private) as session,
        session.get(url, max_redirects=MAX_REDIRECTS, middlewares=[hop]) as response,
    ):
        await _save(url, response, file, max_bytes)
        return str(response.url), response.content_type


async def post(url: str, body: bytes, headers: dict[str, str], *, allow_private: bool) -> None:
    """Send a body to this very address, and read only the status. No error holds the address."""

    def failure(cause: str) -> CouncilError:
        return CouncilError(f"{cause[0].upper()}{cause[1:]}.")

    async with (
        _session(POST_SECONDS, failure, allow_private=allow_private) as session,
        session.post(url, data=body, headers=headers, allow_redirects=False) as response,
    ):
        if 300 <= response.status < 400:
            raise failure("it redirects, which is not followed. Give the final address")
        if not 200 <= response.status < 300:
            raise failure(f"the site answered {response.status}")


@asynccontextmanager
async def _session(
    seconds: float, failure: Callable[[str], CouncilError], *, allow_private: bool
) -> AsyncIterator["aiohttp.ClientSession"]:
    """Open a guarded session. Any fault in it is raised as what `failure` makes of its cause."""
    import aiohttp

    refused = []

    def open_socket(entry: aiohttp.AddrInfoType) -> socket.socket:
        # Judged after the name is resolved, so neither a redirect nor a second answer gets past.
        family, kind, protocol, _, address = entry
        if not allow_private and not is_public(address[0]):
            refused.append(address)
            raise PermissionError
        return socket.socket(family, kind, protocol)

    try:
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(socket_factory=open_socket),
            timeout=aiohttp.ClientTimeout(total=seconds, connect=CONNECT_SECONDS),
            headers=_HEADERS,
            trust_env=False,
            # Real sites send cookies and security policies longer than the default allows.
            max_field_size=65_536,
        ) as session:
            yield session
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise failure(_PRIVATE if refused else _cause(error)) from error


async def _save(
    url: str, response: "aiohttp.ClientResponse", file: IO[bytes], max_bytes: int
) -> None:
    if response.status >= 300:
        raise _failure(
            url, f"the site answered {response.status}. Check the address, or attach a saved copy"
        )
    too_large = _failure(url, f"it is larger than the limit of {max_bytes / 1e6:g} MB")
    if (response.content_length or 0) > max_bytes:
        raise too_large
    async for chunk in response.content.iter_chunked(65_536):
        file.write(chunk)
        if file.tell() > max_bytes:
            raise too_large


def _cause(error: Exception) -> str:
    import aiohttp

    causes = (
        (TimeoutError, "the site took too long to answer. Try again later"),
        (aiohttp.TooManyRedirects, "it redirects too many times"),
        (aiohttp.RedirectClientError, "it redirects to something that is not a web address"),
        (aiohttp.ClientSSLError, "the site's certificate or encryption is faulty"),
        (aiohttp.ClientConnectorDNSError, "no host of that name was found. Check the address"),
        (aiohttp.ClientConnectorError, "the site does not accept connections"),
        (ValueError, "it is not a valid address"),
    )
    broken = "the site's answer was broken or cut short. Try again later"
    return next((cause for kind, cause in causes if isinstance(error, kind)), broken)


def _failure(url: str, cause: str) -> CouncilError:
    return CouncilError(f"Could not read {without_credentials(url)}: {cause}.")
