"""Checks on all of a process's event streams at once, so that each need not read the database."""

import asyncio
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from channels.db import database_sync_to_async
from django.db.models import Count, Q

from councilsite.accounts.tokens import valid_tokens
from discussions.formats.values import Kind, TurnStatus
from discussions.models import Discussion

T = TypeVar("T")
Stamp = tuple[object, ...]

# A run stores its text once a second, so reading more often would find nothing new.
CHECK_SECONDS = 1.0

# Shared by all streams. The loop's own threads are the job engine's, which ends them first.
_readers = ThreadPoolExecutor(2, "api-events")


@dataclass(eq=False)
class Listener:
    token: str
    discussion_id: str
    stamp: Stamp | None = None


class Listeners:
    def __init__(self) -> None:
        self._open: set[Listener] = set()
        self._latest: tuple[int, asyncio.Future[dict[Listener, Stamp]]] | None = None

    @contextmanager
    def counting(self, listener: Listener) -> Iterator[None]:
        self._open.add(listener)
        try:
            yield
        finally:
            self._open.remove(listener)
            self._latest = self._latest if self._open else None

    async def has_changed(self, listener: Listener) -> bool:
        """Says whether its access, or a row that a run does not hold, may have changed."""
        if not self._latest or self._latest[0] != tick():
            self._latest = tick(), asyncio.ensure_future(read(_stamps, list(self._open)))
        stamps = await asyncio.shield(self._latest[1])
        before, listener.stamp = listener.stamp, stamps.get(listener)
        return listener.stamp is None or listener.stamp != before


def tick() -> int:
    return int(time.monotonic() / CHECK_SECONDS)


def seconds_until_after(last_tick: int) -> float:
    return (last_tick + 1) * CHECK_SECONDS - time.monotonic()


async def read(query: Callable[..., T], *arguments: object) -> T:
    reading = database_sync_to_async(query, thread_sensitive=False, executor=_readers)
    result: T = await reading(*arguments)
    return result


def _stamps(listeners: Collection[Listener]) -> dict[Listener, Stamp]:
    """Leaves out the listeners whose token or discussion is gone."""
    tokens = valid_tokens({each.token for each in listeners})
    # Interjections, and turns that a retry has reopened.
    unannounced = Q(turns__kind=Kind.INTERJECTION) | Q(turns__status=TurnStatus.STOPPED)
    rows = Discussion.objects.filter(pk__in={each.discussion_id for each in listeners})
    stamps = rows.order_by().values_list("pk", "status", "access_version")
    found = {row[0]: row for row in stamps.annotate(count=Count("turns", filter=unannounced))}
    return {
        each: (*found[each.discussion_id], tokens[each.token])
        for each in listeners
        if each.token in tokens and each.discussion_id in found
    }


listeners = Listeners()
