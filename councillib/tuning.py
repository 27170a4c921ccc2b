import ctypes
import platform

M_ARENA_MAX = -8


def share_one_heap() -> None:
    """Call before a long-lived process starts its threads.

    Each request has a thread, and glibc spreads threads over many heaps, which fragment and grow.
    """
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)
