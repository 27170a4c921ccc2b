"""What the adapters share."""

import base64
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

from councillib.providers.contract import Image, ProviderError, ToolCall

Json = dict[str, Any]
# Between what a model says before a web search and what it says after.
PARAGRAPH_BREAK = "\n\n"
CONNECT_TIMEOUT = 15
# What marks the end of a prefix to cache, for Claude and for GPT.
CACHE_CONTROL = {"cache_control": {"type": "ephemeral"}}
CACHE_BREAKPOINT = {"prompt_cache_breakpoint": {"mode": "explicit"}}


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


def bearer(key: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"}


def text_blocks(parts: Iterable[str], kind: str = "text") -> list[Json]:
    """Makes a block of each paragraph. Servers join them with nothing in between."""
    return [
        {"type": kind, "text": PARAGRAPH_BREAK + part if index else part}
        for index, part in enumerate(filter(str.strip, parts))
    ]


def links(pages: Iterable[tuple[str, str]]) -> str:
    """Writes (URL, label) pairs as Markdown links in brackets. With no label, the site is named."""
    written = []
    for url, label in dict(pages).items():
        if site := re.match(r"https?://(?:www\.)?([^/?#]+)", url):
            name = " ".join(re.findall(r"[\w.,:-]+", label or site[1]))
            written.append(f"[{name}]({quote(url, safe='%/:?=&#+,;@!$*')})")
    return f" ({', '.join(written)})" if written else ""


def encoded(image: Image) -> str:
    return base64.b64encode(image.data).decode()


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{encoded(image)}"


def tool_call(call_id: str, name: str, arguments: str) -> ToolCall:
    """Reads a call. Broken arguments become none, so that the tool complains to the model."""
    try:
        parsed = json.loads(arguments)
    except ValueError:
        parsed = None
    return ToolCall(call_id, name, parsed if isinstance(parsed, dict) else {})


def present(fields: Mapping[str, Any], without: frozenset[str] = frozenset()) -> Json:
    """Returns the fields that have a value and have not been refused."""
    return {k: v for k, v in fields.items() if v not in (None, "", []) and k not in without}
