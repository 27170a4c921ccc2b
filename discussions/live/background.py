"""Small tools for work that goes on beside the site."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import Context
from typing import Any

from discussions.engine.events import discussion_changed

logger = logging.getLogger(__name__)


class Alarm:
    """Wakes one sleeper. Any number of rings before it next sleeps count as one."""

    def __init__(self) -> None:
        self._rung = asyncio.Event()

    def ring(self) -> None:
        self._rung.set()

    async def wait(self, at_most: float | None = None) -> None:
        # Waited for at every frame, where `asyncio.timeout` would cost more than the wait.
        if at_most is None or self._rung.is_set():
            await self._rung.wait()
        else:
            timer = asyncio.get_running_loop().call_later(at_most, self.ring)
            try:
                await self._rung.wait()
            finally:
                timer.cancel()
        self._rung.clear()


@asynccontextmanager
async def beside(*work: Coroutine[Any, Any, None]) -> AsyncIterator[None]:
    tasks = [asyncio.create_task(each) for each in work]
    for task in tasks:
        task.add_done_callback(log_failure)
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def log_failure(task: asyncio.Task[None]) -> None:
    if not task.cancelled() and (error := task.exception()):
        logger.error("Background work broke", exc_info=error)


@contextmanager
def hearing_changes(listener: Callable[[str], None]) -> Iterator[None]:
    """Calls the listener on this event loop, whichever thread changed a discussion."""
    loop = asyncio.get_running_loop()

    def receiver(discussion_id: str, **kwargs: object) -> None:
        # The request's context would tie the listener's queries to a thread that is about to end.
        loop.call_soon_threadsafe(listener, discussion_id, context=Context())

    discussion_changed.connect(receiver)
    try:
        yield
    finally:
        discussion_changed.disconnect(receiver)
