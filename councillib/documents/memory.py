"""One allowance of memory for the process's work on sources: conversions, tables and long texts."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext

from councillib import tuning
from councillib.documents import limits

# Text takes up to a dozen times its size while it is decoded or cleaned.
_SMALL_TEXT_BYTES, _LARGE_TEXT_BYTES = 200_000, 5 * limits.MB

_shares = threading.BoundedSemaphore(limits.CONVERSIONS_AT_ONCE)
# Held while shares are gathered, so that two who want them all cannot each take half.
_queue = threading.Lock()
# Whatever idles in a free share leaves through these, when the last share is taken.
when_full: list[Callable[[], None]] = []


@contextmanager
def reserved(*, whole: bool) -> Iterator[int]:
    """Wait for one share of the allowance, or for all of it, and give its bytes. Never nest it."""
    count = limits.CONVERSIONS_AT_ONCE if whole else 1
    with ExitStack() as held:
        with _queue:
            for _ in range(count):
                held.enter_context(_shares)
            if _shares.acquire(blocking=False):
                _shares.release()
            else:
                for leave in when_full:
                    leave()
        if whole:
            tuning.return_free_memory()
        yield limits.WORKING_MEMORY_BYTES * count // limits.CONVERSIONS_AT_ONCE


def for_text(size: int) -> AbstractContextManager[object]:
    """Wait for room to work on a text of this many bytes."""
    return nullcontext() if size < _SMALL_TEXT_BYTES else reserved(whole=size > _LARGE_TEXT_BYTES)
