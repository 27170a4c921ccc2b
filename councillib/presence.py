"""Named locks in the home. A process that dies loses them, so they show what is alive."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from django.conf import settings

if TYPE_CHECKING:
    from filelock import BaseFileLock

POLL_SECONDS = 0.2


@asynccontextmanager
async def holding(name: str) -> AsyncIterator[None]:
    """Waits until no other process or task holds the name, and holds it."""
    while not (lock := _take(name)):  # noqa: ASYNC110
        await asyncio.sleep(POLL_SECONDS)
    try:
        yield
    finally:
        _remove(lock)


def is_held(name: str) -> bool:
    if lock := _take(name):
        _remove(lock)
    return lock is None


def forget_dead(prefix: str) -> None:
    """Removes the files that killed processes left."""
    for path in settings.COUNCIL_HOME.glob(f"{prefix}*.lock"):
        is_held(path.stem)


def _take(name: str) -> "BaseFileLock | None":
    from filelock import FileLock, Timeout

    lock = FileLock(settings.COUNCIL_HOME / f"{name}.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    return lock


def _remove(lock: "BaseFileLock") -> None:
    # Before the release, so that nobody locks a file that is about to go.
    Path(lock.lock_file).unlink(missing_ok=True)
    lock.release()
