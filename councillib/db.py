"""Helpers for using the database from an event loop, and for sharing its connections."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import ParamSpec, TypeVar

from asgiref.sync import sync_to_async
from django.db import DatabaseError, InterfaceError, OperationalError, connection, transaction

from councillib.errors import CouncilError
from councillib.logs import redact

P = ParamSpec("P")
T = TypeVar("T")

PATIENCE_SECONDS = 30
RETRY_SECONDS = 0.25


class StorageError(CouncilError):
    def __init__(self, cause: Exception) -> None:
        super().__init__(
            f"Cannot write to the database ({redact(str(cause)).strip()}). Check that its disk has "
            "free space and that it is running."
        )


@sync_to_async
def _call(work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    try:
        return work(*args, **kwargs)
    except (DatabaseError, InterfaceError):
        # No request ever ends on this thread, so nothing else would replace a dead connection.
        if not connection.in_atomic_block:
            connection.close()
        raise


async def in_database(work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Runs ORM code on the one shared thread, so that a run's writes keep their order."""
    result: T = await _call(work, *args, **kwargs)
    return result


async def persistently(work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Runs a write that is safe to repeat, and sits out a full disk or a database's restart."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return await in_database(work, *args, **kwargs)
        except (OperationalError, InterfaceError) as error:
            if time.monotonic() >= deadline:
                raise StorageError(error) from error
        await asyncio.sleep(RETRY_SECONDS)


@contextmanager
def brief_transaction() -> Iterator[None]:
    """For locking rows that runs need. If this process freezes, PostgreSQL lets go of them.

    It does so well inside a lease, so that a healthy process that waits keeps its own leases.
    """
    with transaction.atomic():
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SET LOCAL idle_in_transaction_session_timeout = '5s'")
        yield


def release_connection() -> None:
    """Call before a long wait, so that a few slow requests cannot empty PostgreSQL's pool."""
    if connection.settings_dict["OPTIONS"].get("pool") and not connection.in_atomic_block:
        connection.close()
