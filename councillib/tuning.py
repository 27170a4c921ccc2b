"""Settings of the process itself, each with what it gains."""

import gc
import resource
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

M_ARENA_MAX, M_MMAP_THRESHOLD = -8, -3
LARGE_BLOCK_BYTES = 1_000_000
OPEN_FILES = 65_536
OBJECTS_BETWEEN_COLLECTIONS = 10_000
THREAD_SWITCH_SECONDS = 0.0005


@contextmanager
def loading_for_good() -> Iterator[None]:
    """Keeps the garbage collector away from imports, whose objects live until exit.

    Searching them costs a quarter of a short command.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def collect_garbage_seldom() -> None:
    """Exempts all that a server has loaded from collection, and collects the rest less often.

    Searching the SDKs would pause every stream now and then. With Python's threshold of 700, a busy
    server spends a twentieth of its time looking for garbage.
    """
    gc.freeze()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)


def share_one_heap() -> None:
    """Keeps a server's memory flat. Call it before the threads start.

    Each request has a thread, and glibc spreads threads over many heaps, which fragment and grow.
    """
    import ctypes
    import platform

    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)
        # Left to itself the threshold rises to 32 MB, and freed sources then stay in the heap.
        ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK_BYTES)


def return_free_memory() -> None:
    """Hands back what earlier work on long texts left behind, before more is taken."""
    import ctypes
    import platform

    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def switch_threads_often() -> None:
    """Keeps pages quick beside a busy event loop.

    A page's thread gives up the interpreter at each query, and by default waits 5 ms for it.
    """
    sys.setswitchinterval(THREAD_SWITCH_SECONDS)


def allow_many_sockets() -> None:
    """Raises the limit on open files, often 256 or 1,024. Each viewer and each call takes one."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    # macOS may refuse less than its stated hard limit.
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, OPEN_FILES)), hard))
