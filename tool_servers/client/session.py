"""One run's use of one server: a single connection, replaced only if it fails."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING

from councillib.errors import CouncilError
from tool_servers.client.contract import Address

if TYPE_CHECKING:
    from tool_servers.client.connection import Connection

MOST_FAILURES = 3
GIVEN_UP = f"The server has failed {MOST_FAILURES} times running, so it is left alone for this run."


def load_sdk() -> type["Connection"]:
    """Imports it, which takes about a second, and so is left to the runs that need it."""
    connection: type[Connection] = import_module("tool_servers.client.connection").Connection
    return connection


class Session:
    def __init__(self, address: Address, may_connect: Callable[[], Awaitable[None]]) -> None:
        """`may_connect` raises to forbid a connection."""
        self._address, self._may_connect = address, may_connect
        self._made: list[Connection] = []
        self._since_success = 0
        self._connecting = asyncio.Lock()

    async def connection(self) -> "Connection":
        async with self._connecting:
            if not self._made or self._made[-1].spent:
                if self._since_success >= MOST_FAILURES:
                    raise CouncilError(GIVEN_UP)
                await self._may_connect()
                connect = await asyncio.to_thread(load_sdk)
                self._made.append(connect(self._address))
                self._since_success += 1
            return self._made[-1]

    @contextmanager
    def calling(self, connection: "Connection") -> Iterator[None]:
        """Starts the count of failures again if the server answers, even with an error."""
        try:
            yield
        finally:
            if not connection.spent:
                self._since_success = 1

    async def close(self) -> None:
        await asyncio.gather(*(connection.close() for connection in self._made))
