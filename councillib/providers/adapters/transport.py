"""Carries the requests of Anthropic's, OpenAI's and Google's SDKs, and keeps their streams.

The SDKs build each request and raise its refusal. A stream is read here, because their own
readers cost several times the CPU, and Google's has no way to turn its reader off.
"""

import io
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import AbstractContextManager
from contextvars import ContextVar

import aiohttp

# OpenAI's SDK looks into httpx on every call, and fails if another thread is importing it.
import httpx  # noqa: F401
import httpx2

from councillib.providers.adapters import common
from councillib.providers.adapters.events import Answer, Piece
from councillib.providers.adapters.gathering import Gatherer
from councillib.providers.contract import Endpoint
from councillib.providers.hosting import address_and_login, proxy_of

# No other header of an SDK's is sent. They add some from variables such as OPENAI_CUSTOM_HEADERS,
# which may hold credentials that were meant for another address.
SENT_HEADERS = {"accept", "anthropic-version", "content-type", "user-agent", "x-goog-api-client"}
RETURNED_HEADERS = ("content-type", "retry-after")
# aiohttp sends a larger body in pieces only if it is a file.
LARGE_BODY = 2**20
# The SDKs insist on a key, and servers that need none ignore it.
NO_KEY = "no-key"

_streams: ContextVar[list[aiohttp.ClientResponse] | None] = ContextVar("streams", default=None)


class Transport(httpx2.AsyncBaseTransport):
    def __init__(self, endpoint: Endpoint) -> None:
        self.address, login = address_and_login(endpoint)
        key = endpoint.api_key or NO_KEY
        google = endpoint.protocol == "google"
        self._login = ({"x-goog-api-key": key} if google else common.bearer(key)) | login
        self._proxy, self._tls = proxy_of(endpoint), httpx2.create_ssl_context()
        self._session: aiohttp.ClientSession | None = None
        self._gatherer = Gatherer()
        # A redirect would carry the key to wherever it points.
        self.client = httpx2.AsyncClient(transport=self, follow_redirects=False, trust_env=False)

    async def stream(
        self,
        send: Callable[[], Awaitable[object]],
        answer: Answer,
        errors: AbstractContextManager[None],
    ) -> AsyncGenerator[Piece, None]:
        """Has an SDK `send` a streaming request, and yields what `answer` makes of the stream."""
        opened: list[aiohttp.ClientResponse] = []
        try:
            with errors:
                token = _streams.set(opened)
                try:
                    await send()
                finally:
                    _streams.reset(token)
                with self._gatherer.following(opened[0]) as let_gather:
                    while chunk := await opened[0].content.readany():
                        for piece in answer.feed(chunk):
                            yield piece
                        let_gather()
                for piece in answer.finish():
                    yield piece
        finally:
            for response in opened:
                response.release()

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        headers = {name: value for name, value in request.headers.items() if name in SENT_HEADERS}
        body = await request.aread()
        response = await self._connections().request(
            request.method,
            str(request.url),
            headers=headers | self._login,
            data=io.BytesIO(body) if len(body) > LARGE_BODY else body or None,
            allow_redirects=False,
            proxy=self._proxy,
        )
        if response.status == 200 and (opened := _streams.get()) is not None:
            opened.append(response)
            return httpx2.Response(200)
        async with response:
            kept = {n: response.headers[n] for n in RETURNED_HEADERS if n in response.headers}
            return httpx2.Response(response.status, headers=kept, content=await response.read())

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()

    def _connections(self) -> aiohttp.ClientSession:
        """Makes the pool at the first call, since it belongs to the event loop."""
        # The gateway limits calls and times silence.
        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=30, ssl=self._tls),
            timeout=aiohttp.ClientTimeout(sock_connect=common.CONNECT_TIMEOUT),
            cookie_jar=aiohttp.DummyCookieJar(),
        )
        return self._session
