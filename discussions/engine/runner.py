"""Takes discussions' leases, keeps them alive, and sees that every run ends in a stated status.

A run that breaks ends as failed. It is never left for a server to pay for again and again.
"""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from django.db import Error as DatabaseError

from councillib.db import StorageError, in_database, persistently
from councillib.errors import CouncilError
from councillib.providers.gateway import Gateway
from discussions.engine import leases
from discussions.engine.events import RunEnded, Sink
from discussions.engine.leases import Lease, LeaseLostError, Requests
from discussions.engine.run import INTERNAL_ERROR, Run
from discussions.engine.store import Store
from discussions.models import Status
from discussions.models.discussion import ACTIVE

logger = logging.getLogger(__name__)

BEAT_SECONDS = 0.5


class Runner:
    """Runs any number of discussions on one event loop, with one timer for all their leases."""

    def __init__(self, gateway: Gateway, *, on_server: bool) -> None:
        self.gateway = gateway
        self._on_server = on_server
        self._runs: dict[Lease, Run] = {}
        self._timer: asyncio.Task[None] | None = None

    async def run(self, discussion_id: str, sink: Sink) -> Status:
        """Runs a queued or abandoned discussion to its end, and returns its status.

        A server returns an active status at once if it may not run the discussion now; a command
        waits. Cancelling stores what was said, and leaves the discussion to be resumed.
        """
        while True:
            lease = await self._acquire(discussion_id)
            if isinstance(lease, Lease):
                with suppress(LeaseLostError):
                    status = await self._run_under(lease, sink)
                    sink(RunEnded(status))
                    return status
            elif self._on_server or lease not in ACTIVE:
                return lease
            await asyncio.sleep(BEAT_SECONDS)

    async def _acquire(self, discussion_id: str) -> Lease | Status:
        asking = asyncio.ensure_future(
            persistently(leases.acquire, discussion_id, on_server=self._on_server)
        )
        try:
            return await asyncio.shield(asking)
        except asyncio.CancelledError:
            # The database's thread takes the lease all the same.
            if isinstance(lease := await asking, Lease):
                await self._give_up(lease)
            raise

    async def _give_up(self, lease: Lease) -> None:
        status = Status.QUEUED if self._on_server else Status.INTERRUPTED
        # A lease that cannot be given back lapses.
        with suppress(DatabaseError):
            await in_database(lease.release, status)

    async def _run_under(self, lease: Lease, sink: Sink) -> Status:
        try:
            run = Run(await persistently(Store, lease, sink), self.gateway, sink)
            async with self._renewing(lease, run):
                return await run.to_the_end()
        except asyncio.CancelledError:
            await self._give_up(lease)
            raise
        except LeaseLostError:
            raise
        except StorageError as error:
            try:
                await in_database(lease.release, Status.STOPPED, str(error))
            except DatabaseError:
                raise error from None
            return Status.STOPPED
        except CouncilError as error:
            await persistently(lease.release, Status.STOPPED, str(error))
            return Status.STOPPED
        except Exception:
            logger.exception("Discussion %s broke", lease.discussion_id)
            await persistently(lease.release, Status.FAILED, INTERNAL_ERROR)
            return Status.FAILED

    @asynccontextmanager
    async def _renewing(self, lease: Lease, run: Run) -> AsyncIterator[None]:
        self._runs[lease] = run
        self._timer = self._timer or asyncio.create_task(self._beat())
        try:
            yield
        finally:
            del self._runs[lease]
            if not self._runs and self._timer:
                self._timer.cancel()
                self._timer = None

    async def _beat(self) -> None:
        checkpoint = failing = False
        while True:
            await asyncio.sleep(BEAT_SECONDS)
            runs, checkpoint = dict(self._runs), not checkpoint
            texts = {lease: run.new_text() if checkpoint else [] for lease, run in runs.items()}
            try:
                held = await in_database(leases.renew, texts)
            except Exception:
                if not failing:
                    logger.exception("Could not renew the leases of %d discussions", len(runs))
                failing = True
                continue
            failing = False
            for lease, run in runs.items():
                # Without its lease a run stops, and its next write tells it why.
                run.obey(held.get(lease, Requests(stop=True)))
