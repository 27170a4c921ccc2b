"""What the adapters share."""

import asyncio
import base64
import json
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote_to_bytes, urlsplit

from councillib.providers.contract import (
    Endpoint,
    Image,
    ProviderError,
    Reply,
    TextDelta,
    ToolCall,
    Usage,
)

Json = dict[str, Any]
Piece = TextDelta | Usage | Reply
Reader = Callable[[Json], Iterable[str | Usage | Reply]]
SIGN_OF_LIFE = ""
# Between what a model says before a web search and what it says after.
PARAGRAPH_BREAK = "\n\n"
CONNECT_TIMEOUT = 15
# Reading a packet costs more than parsing it, so a process with many streams lets packets gather.
# The streams all wake on the same beat, which leaves gaps in which threads can serve pages.
MANY_STREAMS = 60
GATHER_SECONDS = 0.08
# A stream that brings this much at once has gathered enough.
LARGE_CHUNK = 4_096

_streams: set[AsyncIterator[bytes]] = set()


async def read_events(body: AsyncIterator[bytes], read: Reader) -> AsyncIterator[Piece]:
    """What `read` makes of server-sent events, at a fifth of the CPU that the SDKs' models take.

    Split as bytes, because the SDKs' `iter_lines` also breaks at a U+2028 inside a string.
    """
    rest = b""
    _streams.add(body)
    try:
        async for chunk in body:
            *lines, rest = (rest + chunk).split(b"\n")
            for piece in _pieces_in(lines, read):
                yield piece
            if len(_streams) >= MANY_STREAMS and len(chunk) < LARGE_CHUNK:
                await asyncio.sleep(GATHER_SECONDS - time.monotonic() % GATHER_SECONDS)
    finally:
        _streams.discard(body)


def _pieces_in(lines: list[bytes], read: Reader) -> Iterator[Piece]:
    """Text that came together goes on as one piece, also when an error follows it."""
    texts: list[str] = []
    try:
        for line in lines:
            if line.startswith(b"data:") and not line[5:].lstrip().startswith(b"[DONE]"):
                for piece in read(json.loads(line[5:].decode())):
                    if isinstance(piece, (Usage, Reply)):
                        yield from _emptied(texts)
                        yield piece
                    else:
                        texts.append(piece)
    except Exception:
        yield from _emptied(texts)
        raise
    yield from _emptied(texts)


def _emptied(texts: list[str]) -> list[TextDelta]:
    joined = [TextDelta("".join(texts))] if texts else []
    texts.clear()
    return joined


@contextmanager
def translated(
    refused: type[Exception],
    as_error: Callable[[Any], ProviderError],
    *lost: type[Exception],
) -> Iterator[None]:
    """Turns an SDK's refusals, lost connections and unreadable answers into `ProviderError`."""
    unreachable: tuple[type[Exception], ...] = (*lost, OSError)
    try:
        yield
    except refused as error:
        raise as_error(error) from None
    except unreachable as error:
        raise ProviderError("unreachable", str(error.__cause__ or error)) from None
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ProviderError("server", f"its answer could not be read: {error!r}") from None


def login(endpoint: Endpoint) -> tuple[str, dict[str, str]]:
    """The base URL, and as a header the `user:password@` in it that a reverse proxy may want."""
    url = urlsplit(endpoint.base_url)
    credentials, _, host = url.netloc.rpartition("@")
    basic = base64.b64encode(unquote_to_bytes(credentials)).decode()
    headers = {"Authorization": f"Basic {basic}"} if credentials else {}
    return url._replace(netloc=host).geturl(), headers


def encoded(image: Image) -> str:
    return base64.b64encode(image.data).decode()


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{encoded(image)}"


def tool_call(call_id: str, name: str, arguments: str) -> ToolCall:
    """Broken arguments become none, so that the tool's complaint goes back to the model."""
    try:
        parsed = json.loads(arguments)
    except ValueError:
        parsed = None
    return ToolCall(call_id, name, parsed if isinstance(parsed, dict) else {})


def present(fields: Mapping[str, Any], without: frozenset[str] = frozenset()) -> Json:
    """The fields that have a value and have not been refused."""
    return {k: v for k, v in fields.items() if v not in (None, "", []) and k not in without}
