"""A limit on simultaneous calls, shared fairly between people."""

import asyncio
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary


class Slots:
    """Only the first of each person's calls stands in the common queue, so people take turns."""

    def __init__(self, count: int) -> None:
        self._free = asyncio.Semaphore(count)
        self._own_queues: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()

    @asynccontextmanager
    async def take(self, person: Hashable = None) -> AsyncIterator[None]:
        async with self._own_queues.setdefault(person, asyncio.Lock()):
            await self._free.acquire()
        try:
            yield
        finally:
            self._free.release()
