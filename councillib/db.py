"""Helpers for using the database from an event loop, and for sharing its connections."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import ParamSpec, TypeVar

from asgiref.sync import sync_to_async
from django.db import DatabaseError, InterfaceError, connection, transaction

P = ParamSpec("P")
T = TypeVar("T")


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
