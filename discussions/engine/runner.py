"""The loop: start every step that is due, store what comes back, and ask again."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from billing.ledger import DEACTIVATED, LimitReachedError
from councillib.db import in_database
from councillib.errors import CouncilError
from councillib.providers.gateway import Gateway
from discussions.engine import leases
from discussions.engine.events import RunEnded, Sink, TurnEnded, TurnStarted
from discussions.engine.leases import Lease, LeaseLostError, Requests
from discussions.engine.open_turn import OpenTurn
from discussions.engine.request import RequestBuilder
from discussions.engine.store import Store
from discussions.engine.turn import TurnRunner
from discussions.formats.values import TurnStatus
from discussions.models import Status
from discussions.models.discussion import ACTIVE

logger = logging.getLogger(__name__)

BEAT_SECONDS = 0.5


class Runner:
    """Runs any number of discussions on one event loop, with one timer for all their leases."""

    def __init__(self, gateway: Gateway, *, on_server: bool) -> None:
        self.gateway = gateway
        self._on_server = on_server
        self._runs: dict[Lease, _Run] = {}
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
            in_database(leases.acquire, discussion_id, on_server=self._on_server)
        )
        try:
            return await asyncio.shield(asking)
        except asyncio.CancelledError:
            # The database's thread takes the lease all the same.
            if isinstance(lease := await asking, Lease):
                await self._give_up(lease)
            raise

    async def _give_up(self, lease: Lease) -> None:
        await in_database(lease.release, Status.QUEUED if self._on_server else Status.INTERRUPTED)

    async def _run_under(self, lease: Lease, sink: Sink) -> Status:
        try:
            run = _Run(await in_database(Store, lease, sink), self.gateway, sink)
            async with self._renewing(lease, run):
                return await run.to_the_end()
        except asyncio.CancelledError:
            await self._give_up(lease)
            raise
        except CouncilError as error:
            await in_database(lease.release, Status.STOPPED, str(error))
            return Status.STOPPED

    @asynccontextmanager
    async def _renewing(self, lease: Lease, run: "_Run") -> AsyncIterator[None]:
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
        checkpoint = False
        while True:
            await asyncio.sleep(BEAT_SECONDS)
            runs, checkpoint = dict(self._runs), not checkpoint
            texts = {lease: run.new_text() if checkpoint else [] for lease, run in runs.items()}
            try:
                held = await in_database(leases.renew, texts)
            except Exception:
                logger.exception("Could not renew the leases of %d discussions", len(runs))
                continue
            for lease, run in runs.items():
                # Without its lease a run stops, and its next write tells it why.
                run.obey(held.get(lease, Requests(stop=True)))


class _Run:
    def __init__(self, store: Store, gateway: Gateway, sink: Sink) -> None:
        self._store, self._gateway, self._sink = store, gateway, sink
        self._builder = RequestBuilder(store, gateway)
        self._open: dict[asyncio.Task[None], OpenTurn] = {}
        self._halt: str | None = None

    async def to_the_end(self) -> Status:
        try:
            while (status := await self._advance()) is None:
                await asyncio.wait(self._open, return_when=asyncio.FIRST_COMPLETED)
        except BaseException as error:
            self.obey(Requests(stop=True))
            await asyncio.gather(*self._open, return_exceptions=True)
            if isinstance(error, asyncio.CancelledError):
                with suppress(LeaseLostError):
                    await in_database(self._store.save, self._ended())
            raise
        return status

    def obey(self, requests: Requests) -> None:
        if requests.deactivated:
            self._halt = DEACTIVATED
        for task, open_turn in self._open.items():
            spared = (
                self._store.is_wanted(open_turn.turn) or not open_turn.step.kind.is_deliberation
            )
            cut = requests.stop or requests.deactivated or (requests.wrap_up and not spared)
            if cut and not task.cancelling():
                task.cancel()

    def new_text(self) -> list[tuple[int, str]]:
        changed = [
            open_turn
            for open_turn in self._open.values()
            if open_turn.turn.text != open_turn.checkpointed
        ]
        for open_turn in changed:
            open_turn.checkpointed = open_turn.turn.text
        return [(open_turn.turn.pk, open_turn.checkpointed) for open_turn in changed]

    async def _advance(self) -> Status | None:
        ended = self._ended()
        advance = await in_database(
            self._store.advance, ended, still_open=len(ended) < len(self._open), halt=self._halt
        )
        self._open = {
            task: open_turn for task, open_turn in self._open.items() if open_turn not in ended
        }
        for turn in (*(open_turn.turn for open_turn in ended), *advance.interjections):
            self._sink(TurnEnded(turn))
        for open_turn in advance.started:
            self._sink(TurnStarted(open_turn.turn))
            self._open[asyncio.create_task(self._speak(open_turn))] = open_turn
        self.obey(advance.requests)
        return advance.status

    def _ended(self) -> list[OpenTurn]:
        ended = [open_turn for task, open_turn in self._open.items() if task.done()]
        for open_turn in ended:
            if open_turn.turn.status == TurnStatus.RUNNING:
                open_turn.end(TurnStatus.STOPPED)
        return ended

    async def _speak(self, open_turn: OpenTurn) -> None:
        try:
            await TurnRunner(open_turn, self._builder, self._store, self._gateway).run()
            open_turn.end(TurnStatus.COMPLETE)
        except LimitReachedError as error:
            self._halt = str(error)
        except LeaseLostError:
            self._halt = ""
        except CouncilError as error:
            logger.error(
                "%s failed in discussion %s",
                open_turn.turn,
                open_turn.turn.discussion_id,
                exc_info=error,
            )
            open_turn.end(TurnStatus.FAILED, str(error))
        except Exception:
            logger.exception(
                "%s broke in discussion %s", open_turn.turn, open_turn.turn.discussion_id
            )
            open_turn.end(
                TurnStatus.FAILED,
                "A fault in Council ended this turn. See council.log in the home folder.",
            )
