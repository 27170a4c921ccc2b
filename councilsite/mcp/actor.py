"""Runs blocking work for the user whom the server acts as."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Concatenate, ParamSpec, TypeVar

from django.contrib.auth.models import User
from django.db import connection

from audit.origin import Origin, Via, coming_from

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class Actor:
    who: Callable[[], User | None]
    address: Callable[[], str | None] = lambda: None

    async def __call__(
        self, work: Callable[Concatenate[User | None, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Runs the work on a thread, to its end even if the request is cancelled."""

        def run() -> T:
            try:
                # Looked up each time: a server may outlast the set-up, account or token.
                with coming_from(Origin(Via.MCP, self.who, self.address)):
                    return work(self.who(), *args, **kwargs)
            finally:
                connection.close()

        return await asyncio.to_thread(run)
