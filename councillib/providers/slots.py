"""A limit on simultaneous calls, shared fairly between people."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

# Longer than the gap between one round's last word and the next round's first call.
LULL_SECONDS = 0.05


class Slots:
    """Only the first of each person's calls stands in the common queue, so people take turns.

    `queues_from` is the number of calls at which one more would have to wait, here or at the
    server, if there is such a number.
    """

    def __init__(self, count: int, queues_from: int | None = None) -> None:
        self._free = asyncio.Semaphore(count)
        self._queues_from = queues_from
        self._own_queues: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()
        self._pressing: Counter[Hashable] = Counter()

    @asynccontextmanager
    async def take(self, person: Hashable = None, *, can_wait: bool = False) -> AsyncIterator[None]:
        if can_wait:
            await self._lull(person)
        self._pressing[person] += not can_wait
        try:
            async with self._own_queues.setdefault(person, asyncio.Lock()):
                await self._free.acquire()
            try:
                yield
            finally:
                self._free.release()
        finally:
            self._pressing[person] -= not can_wait

    async def _lull(self, person: Hashable) -> None:
        """Waits until the person's other calls have twice been seen to leave room."""
        seen = 0
        while self._queues_from and seen < 2:
            await asyncio.sleep(LULL_SECONDS)
            seen = seen + 1 if self._pressing[person] < self._queues_from else 0
