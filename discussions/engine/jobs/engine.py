"""Runs a server's jobs. Slow to import, so commands keep away from it.

Whatever the main database says is due gets done, once the job store can be written. The two cannot
share a transaction, so a sweep carries work across: after each change, and every second. DBOS then
queues, limits, retries and recovers it. A job may run twice; its lease or lock makes that harmless.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from typing import TypeVar

from django.conf import settings
from django.utils.module_loading import autodiscover_modules

from billing.models import Allowance
from councillib import presence, tuning
from councillib.db import in_database
from councillib.errors import CouncilError
from councillib.logs import redact
from councillib.providers import pricing
from councillib.providers.gateway import Gateway, preload
from councillib.text import decode
from discussions.engine.jobs import discuss, draw, evaluate  # noqa: F401
from discussions.engine.jobs.health import health
from discussions.engine.jobs.registry import JOBS, Due, Job, chore
from discussions.engine.jobs.store import JobStore
from discussions.engine.jobs.workflows import Workflows
from discussions.engine.runner import Runner
from discussions.evidence.tables.folders import remove_abandoned
from discussions.live.background import Alarm, beside, hearing_changes
from discussions.live.hub import hub
from discussions.models import Discussion
from discussions.search import fulltext
from discussions.transcript.markup import render_markdown
from settings_app.backends.catalog import Backends

logger = logging.getLogger(__name__)

T = TypeVar("T")

SWEEP_SECONDS = 1
# With this many jobs in hand, a process gives the others a moment to take a new one.
BUSY, COURTESY_SECONDS = 8, 0.2
# For `asyncio.to_thread`. Slow documents must not hold up a start.
THREADS = 64


@asynccontextmanager
async def running() -> AsyncIterator[None]:
    """Runs jobs on this event loop. Leaving stores each as it stands, for the next process."""
    tuning.allow_many_sockets()
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(THREADS))
    remove_abandoned()
    autodiscover_modules("jobs")
    if not settings.COUNCIL_DATABASE_URL:
        await in_database(_lapse_leases)
    async with hub.running(), Gateway() as gateway:
        engine = Engine(Runner(gateway, on_server=True))
        async with engine.running(), beside(_warm_up(), health.watch_loop()):
            yield


class Engine:
    def __init__(self, runner: Runner) -> None:
        self._alarm = Alarm()
        self._workflows = Workflows(runner, on_end=self._alarm.ring)
        self._store = JobStore(self._workflows.by_name)
        # Its own thread, so that closing the store waits for whatever a sweep was doing to it.
        self._thread = ThreadPoolExecutor(1)
        self._is_open = False
        self._courtesy_ends: float | None = None

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with presence.holding(f"worker-{self._store.executor}"):
            try:
                await self._open_at_start()
                with hearing_changes(lambda discussion_id: self._alarm.ring()):
                    async with beside(self._keep_sweeping()):
                        yield
            finally:
                await self._workflows.close()
                await self._in_store(self._store.close)

    async def _open_at_start(self) -> None:
        try:
            await self._open()
        except Exception:
            logger.warning("Rebuilding the job store", exc_info=True)
            try:
                await self._rebuild()
            except Exception as error:
                raise CouncilError(_cannot_open(error)) from error

    async def _open(self) -> None:
        await self._in_store(self._store.open, await in_database(_limits))
        self._is_open = True
        # The job that would have done this may have gone with an earlier store.
        await in_database(draw.order_if_wanted)

    async def _rebuild(self) -> None:
        await self._in_store(self._store.discard)
        await self._open()

    async def _keep_sweeping(self) -> None:
        while True:
            problem = "database unusable"
            try:
                wanted = await in_database(_wanted)
                problem = "job store unusable"
                await self._sweep(wanted)
            except Exception:
                if health.report(problem):
                    logger.exception("Nothing can be started: %s", problem)
                await asyncio.sleep(SWEEP_SECONDS)
            else:
                health.report()
                await self._alarm.wait(COURTESY_SECONDS if self._courtesy_ends else SWEEP_SECONDS)

    async def _sweep(self, wanted: list[tuple[Job, Due]]) -> None:
        if not self._is_open:
            await self._rebuild()
        try:
            queues, abandoned = await self._in_store(
                self._store.reconcile, wanted, self._workflows.in_hand
            )
        except Exception:
            self._is_open = False
            raise
        if self._may_take(queues):
            self._store.wake(queues)
        for job, due in abandoned:
            if job.give_up:
                await in_database(job.give_up, due.subject)

    def _may_take(self, queues: set[str]) -> bool:
        now = asyncio.get_running_loop().time()
        if queues and settings.COUNCIL_DATABASE_URL and self._workflows.load >= BUSY:
            self._courtesy_ends = self._courtesy_ends or now + COURTESY_SECONDS
            if now < self._courtesy_ends:
                return False
        self._courtesy_ends = None
        return True

    async def _in_store(self, work: Callable[..., T], *arguments: object) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)


@chore("*/30 * * * * *")
def index_for_search() -> None:
    fulltext.catch_up()


def _wanted() -> list[tuple[Job, Due]]:
    return [(job, due) for job in JOBS for due in job.due()]


def _limits() -> set[int | None]:
    return {None, Allowance().max_running, *Allowance.objects.values_list("max_running", flat=True)}


def _lapse_leases() -> None:
    """Ends every server's lease. SQLite has one server at a time, so they are a dead one's."""
    Discussion.objects.active().filter(on_server=True).update(heartbeat_at=None)


def _cannot_open(error: Exception) -> str:
    cause = redact(str(error)).partition("\n")[0]
    remedy = (
        "Check that the database's role may create and use the schema `dbos`."
        if settings.COUNCIL_DATABASE_URL
        else f"Check that {settings.COUNCIL_HOME} can be written to and has free space."
    )
    return f"Cannot open the job store ({cause}). {remedy}"


async def _warm_up() -> None:
    """Loads what the first discussion would otherwise wait seconds for."""
    # First, because requests that meet the decoder unloaded each load 30 MB of its tables.
    await asyncio.to_thread(decode, b"Council", "")
    # A broken configuration is reported to whoever starts a discussion.
    with suppress(CouncilError):
        backends = await in_database(Backends, None)
        ready = [backends.endpoint(name) for name in backends.names() if not backends.problem(name)]
        await asyncio.to_thread(preload, [endpoint for endpoint in ready if endpoint.api_key])
    await asyncio.to_thread(pricing.price_list)
    await asyncio.to_thread(render_markdown, "```python\npass\n```")
    tuning.collect_garbage_seldom()
