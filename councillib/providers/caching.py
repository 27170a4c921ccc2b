"""Decides when a provider's prompt cache is worth caring for, and lets one call fill it."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import asynccontextmanager, suppress

from councillib.providers.contract import Endpoint, Listener, Request
from councillib.providers.defaults import BYTES_PER_TOKEN

# The shortest prefix that is cached, in tokens.
SHORTEST = 1_024
SHORTEST_ON_GOOGLE = 4_096
# From here on the saving is worth a wait, or a schema that is asked for and not enforced.
MATERIAL_TOKENS = 8_000
# Anthropic keeps an entry for five minutes from its last use, and the others about as long.
WARM_SECONDS = 240
USUAL_WAIT = 3
LONGEST_WAIT = 30
WAITING = "waiting for the sources to be cached"


def is_cacheable(prefix: str) -> bool:
    return len(prefix.encode()) >= SHORTEST * BYTES_PER_TOKEN


def is_material(prefix: str) -> bool:
    return len(prefix.encode()) >= MATERIAL_TOKENS * BYTES_PER_TOKEN


def is_worth_keeping(endpoint: Endpoint, model: str, prefix: str) -> bool:
    """Says whether the provider bills less for a cached prefix, and this one is long."""
    if endpoint.protocol == "compatible":
        return re.search(r"claude|gpt-\d|gemini", model) is not None and is_material(prefix)
    return endpoint.protocol in ("anthropic", "openai", "google") and is_material(prefix)


class Warmups:
    """Holds calls that share an uncached prefix until the first of them has begun its answer.

    An entry can be read only from then on, so calls that start together each pay to write it.
    """

    def __init__(self) -> None:
        self._writing: dict[Hashable, asyncio.Event] = {}
        # Oldest first.
        self._used_at: dict[Hashable, float] = {}

    @asynccontextmanager
    async def turn(
        self, endpoint: Endpoint, request: Request, listener: Listener
    ) -> AsyncIterator[Callable[[], None]]:
        """Waits if need be, and gives the function to call when the answer begins."""
        if not is_worth_keeping(endpoint, request.model, request.shared):
            yield lambda: None
            return
        options = (str(request.tools), request.web_search, request.effort)
        key = (endpoint, request.model, hash(request.shared), options)
        if key in self._writing:
            listener.waiting(WAITING, USUAL_WAIT)
            await self._wait(key)
        begun = asyncio.Event()
        if not self._is_warm(key):
            self._writing.setdefault(key, begun)

        def release() -> None:
            if self._writing.get(key) is begun:
                del self._writing[key]
            begun.set()

        def on_begun() -> None:
            self._used_at.pop(key, None)
            self._used_at[key] = time.monotonic()
            # Also if the writer is another call, which hangs.
            self._writing.pop(key, begun).set()

        try:
            yield on_begun
        finally:
            release()

    async def _wait(self, key: Hashable) -> None:
        """Waits for the writer. If that fails, the first call to wake takes its place."""
        with suppress(TimeoutError):
            async with asyncio.timeout(LONGEST_WAIT):
                while begun := self._writing.get(key):
                    await begun.wait()

    def _is_warm(self, key: Hashable) -> bool:
        stale = time.monotonic() - WARM_SECONDS
        while self._used_at and self._used_at[oldest := next(iter(self._used_at))] < stale:
            del self._used_at[oldest]
        return key in self._used_at
