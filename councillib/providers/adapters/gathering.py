"""Lets a busy process read several packets of a stream at once.

Waking for a packet costs more than parsing it. So while many streams are open, the kernel is told
to keep each one's packets until the next beat. The gaps between beats let threads serve pages.
"""

import asyncio
import platform
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import aiohttp

# More than one discussion has, so that a lone one never waits.
MANY_STREAMS = 20
# Longer than a page's frame, so that text is sent on as soon as it has been read.
BEAT_SECONDS = 0.125
# A stream that has brought this much is read before the beat.
ENOUGH_BYTES = 16_384
# Other kernels are not known to wake a reader when its threshold is lowered.
SUPPORTED = platform.system() == "Linux" and int(platform.release().partition(".")[0]) >= 5

_open: set[aiohttp.ClientResponse] = set()


class Gatherer:
    def __init__(self) -> None:
        self._held: list[socket.socket] = []

    @contextmanager
    def following(self, response: aiohttp.ClientResponse) -> Iterator[Callable[[], None]]:
        """Counts the stream as open, and gives the function to call after each read of it."""
        transport = response.connection and response.connection.transport
        connection = transport.get_extra_info("socket") if transport and SUPPORTED else None

        def let_gather() -> None:
            if len(_open) >= MANY_STREAMS and connection and response.connection:
                self._hold(connection)

        _open.add(response)
        try:
            yield let_gather
        finally:
            _open.discard(response)

    def _hold(self, connection: socket.socket) -> None:
        if not self._held:
            wait = BEAT_SECONDS - time.monotonic() % BEAT_SECONDS
            asyncio.get_running_loop().call_later(wait, self._beat)
        self._held.append(connection)
        _wake_at(connection, ENOUGH_BYTES)

    def _beat(self) -> None:
        held, self._held = self._held, []
        for connection in held:
            _wake_at(connection, 1)


def _wake_at(connection: socket.socket, size: int) -> None:
    try:  # noqa: SIM105  (`suppress` costs more than the call)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, size)
    except OSError:  # it has closed
        pass
