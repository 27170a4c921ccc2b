"""A limit on the bytes of sources that one person's calls hold at once."""

import asyncio
import sys
from collections import Counter
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager

from councillib import tuning
from councillib.providers.contract import Request

# An SDK holds about three copies of each byte until the answer ends.
MOST_BYTES = 20_000_000
_LARGE_BYTES = 1_000_000


class Payloads:
    def __init__(self) -> None:
        self._held: Counter[Hashable] = Counter()
        self._freed = asyncio.Event()
        self._uncollected = 0

    @asynccontextmanager
    async def hold(self, request: Request) -> AsyncIterator[None]:
        """Waits until the person's other calls leave room. A call of no person's never waits."""
        images = (image for message in request.messages for image in message.images)
        size = sys.getsizeof(request.shared) + sum(len(image.data) for image in images)
        person = request.person
        while person is not None and self._held[person] + size > max(MOST_BYTES, size):
            await self._freed.wait()
        self._held[person] += size
        self._collect(size)
        try:
            yield
        finally:
            self._held -= Counter({person: size})
            self._freed.set()
            self._freed.clear()

    def _collect(self, size: int) -> None:
        """Frees earlier large requests, which lie in cycles that the collector seldom visits."""
        self._uncollected += size * (size > _LARGE_BYTES)
        if self._uncollected > MOST_BYTES:
            self._uncollected = size
            tuning.return_free_memory()
