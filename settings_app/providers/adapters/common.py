"""What the adapters share."""

import base64
import json
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote_to_bytes, urlsplit

from settings_app.providers.contract import Endpoint, Image, ProviderError, TextDelta, ToolCall

Json = dict[str, Any]
SIGN_OF_LIFE = TextDelta("")
# Between what a model says before a web search and what it says after.
PARAGRAPH_BREAK = TextDelta("\n\n")
CONNECT_TIMEOUT = 15


async def server_events(body: AsyncIterator[bytes]) -> AsyncIterator[Json]:
    """The JSON of each server-sent event, at a fifth of the CPU that the SDKs' models take.

    Split as bytes, because the SDKs' `iter_lines` also breaks at a U+2028 inside a string.
    """
    rest = b""
    async for chunk in body:
        *lines, rest = (rest + chunk).split(b"\n")
        for line in lines:
            if line.startswith(b"data:") and not line[5:].lstrip().startswith(b"[DONE]"):
                yield json.loads(line[5:].decode())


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
