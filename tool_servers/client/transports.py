"""The SDK's two transports, each with a bound on what it reads and a word on why it failed."""

import json
import os
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import httpx2
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from tool_servers.client.contract import MOST_BYTES, Address

FLOODED = f"sent more than {MOST_BYTES // 1_000_000} MB, or too many messages, for one request"
_KEEPER = str(Path(__file__).with_name("keeper.py"))
_ENDINGS = {"ended": "ended", "flooded": FLOODED, "unstarted": "could not be started"}
_REPORT_BYTES = 100_000


@dataclass
class Trouble:
    """What a transport saw go wrong. `cause` completes "The server …"."""

    cause: str = ""
    detail: str = ""


@asynccontextmanager
async def over_command(address: Address, trouble: Trouble) -> AsyncIterator[Any]:
    """The SDK adds only HOME, LOGNAME, PATH, SHELL, TERM and USER to the server's variables."""
    keeper = StdioServerParameters(
        command=sys.executable,
        args=["-E", "-P", _KEEPER, str(MOST_BYTES), *address.command],
        env=dict(address.secrets),
    )
    with tempfile.TemporaryFile("w+") as report:
        try:
            async with stdio_client(keeper, cast(Any, report)) as streams:
                yield streams
        finally:
            with suppress(ValueError):
                why, trouble.detail = json.loads(os.pread(report.fileno(), _REPORT_BYTES, 0))
                trouble.cause = _ENDINGS[why]


@asynccontextmanager
async def over_http(address: Address, trouble: Trouble) -> AsyncIterator[Any]:
    """Uses no proxy. The SDK follows a redirect only within the address's own origin."""
    async with (
        httpx2.AsyncClient(
            transport=_Bounded(trouble),
            # A small compressed body can unpack to any size.
            headers={**address.secrets, "Accept-Encoding": "identity"},
            timeout=None,
            trust_env=False,
        ) as http,
        streamable_http_client(
            address.url, http_client=http, max_sse_event_size=None, keep_open_on_network_error=True
        ) as streams,
    ):
        yield streams


class _Bounded(httpx2.AsyncHTTPTransport):
    def __init__(self, trouble: Trouble) -> None:
        super().__init__()
        self._trouble = trouble

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if request.method == "GET" and "Last-Event-ID" not in request.headers:
            # The optional stream for what a server says unasked, which would have no end.
            return httpx2.Response(405)
        try:
            response = await super().handle_async_request(request)
        except httpx2.ConnectError as error:
            self._trouble.cause, self._trouble.detail = "could not be reached", str(error)
            raise
        if request.method == "POST":
            self._trouble.cause = _refusal(response.status_code)
        if response.headers.get("Content-Encoding", "identity").lower() != "identity":
            await response.aclose()
            self._trouble.cause = "compressed its answer unasked"
            raise httpx2.ReadError(self._trouble.cause)
        response.stream = _Body(cast(httpx2.AsyncByteStream, response.stream), self._trouble)
        return response


class _Body(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, trouble: Trouble) -> None:
        self._stream, self._trouble = stream, trouble

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            if (size := size + len(chunk)) > MOST_BYTES:
                self._trouble.cause = FLOODED
                raise httpx2.ReadError(FLOODED)
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


def _refusal(status: int) -> str:
    if status in (401, 403):
        return f"answered {status}, so its secret is missing or wrong"
    if 300 <= status < 400:
        return "redirects to another address, which is not followed"
    return f"answered {status}" if status >= 400 else ""
