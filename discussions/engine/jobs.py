"""A server's runs and drawings, as DBOS jobs. Slow to import, so commands keep away from it.

A job only asks that somebody try. The lease decides who runs a discussion, so a job may run twice,
and one that died with its process is simply replaced when the lease lapses.
"""

import asyncio
import gc
import logging
import resource
import secrets
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing, suppress
from contextvars import Context
from datetime import timedelta
from typing import Any

from dbos import DBOS, DBOSConfig
from django.conf import settings
from django.db import connection
from django.utils import timezone

from councillib.db import in_database
from councillib.errors import CouncilError
from councillib.providers import pricing
from councillib.providers.gateway import Gateway, preload
from discussions import infographics
from discussions.engine import leases
from discussions.engine.runner import Runner
from discussions.formats.values import TurnStatus
from discussions.live.background import Alarm, beside, hearing_changes, log_failure
from discussions.live.hub import hub
from discussions.models import Discussion, Status
from discussions.search import fulltext
from discussions.transcript.markup import render_markdown
from settings_app.backends.catalog import Backends

logger = logging.getLogger(__name__)

QUEUE = "council"
JOBS_FILE = "jobs.sqlite3"
SWEEP_SECONDS = 1
PRUNE_SECONDS = 60
INDEX_SECONDS = 10
# How long a job gets to take its lease before another is sent after it.
GRACE_SECONDS = 5
STRANDED_AFTER = timedelta(days=1)
# With this many runs, a process stops jumping the queue, and so leaves work for the others.
BUSY = 8
OPEN_FILES = 65_536
# With Python's 700, a busy server spends a twentieth of its time looking for garbage.
OBJECTS_BETWEEN_COLLECTIONS = 10_000


class Engine:
    """One per process, on the event loop that serves the site."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[None]] = set()
        self._running: set[str] = set()
        self._sent: dict[str, float] = {}
        self._open = False

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Leaving stores every run as it stands, for the next server to carry on."""
        self._alarm = Alarm()
        _allow_many_sockets()
        if not settings.COUNCIL_DATABASE_URL:
            await in_database(_lapse_leases)
        async with hub.running(), Gateway() as gateway, _launched():
            self._runner, self._open = Runner(gateway, on_server=True), True
            try:
                with hearing_changes(self._changed):
                    async with beside(self._sweep(), *_chores(), _warm_up()):
                        yield
            finally:
                self._open = False
                for task in self._tasks:
                    task.cancel()
                await asyncio.gather(*self._tasks, return_exceptions=True)

    async def work(self, job: Callable[..., Coroutine[Any, Any, None]], subject: object) -> None:
        """In a task that DBOS knows nothing of, so that shutting down can cancel it."""
        if self._open:
            task = asyncio.create_task(job(subject), context=Context())
            self._tasks.add(task)
            await asyncio.wait([task])
            self._tasks.remove(task)
            log_failure(task)

    async def discuss(self, discussion_id: str) -> None:
        if discussion_id in self._running:
            return
        self._running.add(discussion_id)
        try:
            with hub.broadcasting(discussion_id) as sink:
                status = await self._runner.run(discussion_id, sink)
        finally:
            self._running.remove(discussion_id)
        self._changed(discussion_id)
        if status in (Status.COMPLETE, Status.PARTIAL):
            for infographic_id in await in_database(_order_if_wanted, discussion_id):
                await asyncio.to_thread(self.enqueue, _draw, infographic_id)

    async def draw(self, infographic_id: int) -> None:
        await infographics.draw(infographic_id, self._runner.gateway)

    def enqueue(self, job: Callable[[Any], Any], subject: object) -> None:
        DBOS.enqueue_workflow(QUEUE, job, subject)
        if not settings.COUNCIL_DATABASE_URL or len(self._running) < BUSY:
            DBOS.wake_queue(QUEUE)

    def _changed(self, discussion_id: str) -> None:
        self._sent.pop(discussion_id, None)
        self._alarm.ring()

    async def _sweep(self) -> None:
        while True:
            try:
                await self._dispatch()
            except Exception:
                logger.exception("Could not look for discussions to run")
            await self._alarm.wait(SWEEP_SECONDS)

    async def _dispatch(self) -> None:
        recent = time.monotonic() - GRACE_SECONDS
        self._sent = {key: at for key, at in self._sent.items() if at > recent}
        for discussion_id in await in_database(leases.due_on_server):
            if discussion_id not in self._sent and discussion_id not in self._running:
                self._sent[discussion_id] = time.monotonic()
                await asyncio.to_thread(self.enqueue, _discuss, discussion_id)
        for discussion_id in await in_database(leases.settle_abandoned):
            hub.changed(discussion_id)


engine = Engine()


@DBOS.workflow(name="discuss")
async def _discuss(discussion_id: str) -> None:
    await engine.work(engine.discuss, discussion_id)


@DBOS.workflow(name="draw")
async def _draw(infographic_id: int) -> None:
    await engine.work(engine.draw, infographic_id)


def order_infographics(discussion: Discussion) -> None:
    for infographic in infographics.order(discussion):
        engine.enqueue(_draw, infographic.pk)


def _order_if_wanted(discussion_id: str) -> list[int]:
    """A refusal becomes a failed infographic, because nobody is there to be told."""
    this = Discussion.objects.filter(pk=discussion_id, on_server=True)
    if not this.filter(wants_infographic=True).update(wants_infographic=False):
        return []
    discussion = this.get()
    try:
        return [infographic.pk for infographic in infographics.order(discussion)]
    except CouncilError as error:
        discussion.infographics.create(status=TurnStatus.FAILED, error=str(error))
        return []


def _allow_many_sockets() -> None:
    """Each viewer and each call takes a file, and a shell often allows only 256 or 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    # macOS may refuse less than its stated hard limit.
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, OPEN_FILES)), hard))


def _lapse_leases() -> None:
    """SQLite has one server at a time, so any server's lease that it finds is a dead one's."""
    Discussion.objects.active().filter(on_server=True).update(heartbeat_at=None)


@asynccontextmanager
async def _launched() -> AsyncIterator[None]:
    shared = settings.COUNCIL_DATABASE_URL
    config: DBOSConfig = {
        "name": "council",
        "system_database_url": shared or f"sqlite:///{settings.COUNCIL_HOME / JOBS_FILE}",
        # Pinned, or an upgrade would leave the queued jobs to a version that no longer runs.
        "application_version": "1",
        "executor_id": secrets.token_hex(8),
        # They also serve every `asyncio.to_thread`, and slow documents must not hold up a start.
        "max_executor_threads": 64,
        "sys_db_pool_size": 5,
        "log_level": "WARNING",
        "enable_otlp": False,
    }
    # With a handler of its own, DBOS leaves the terminal alone and its records reach our log.
    logging.getLogger("dbos").handlers = [logging.NullHandler()]
    logging.getLogger("dbos").propagate = True
    DBOS(config=config)
    DBOS.launch()
    try:
        await DBOS.register_queue_async(QUEUE, polling_interval_sec=0.2 if shared else 1)
        yield
    finally:
        # DBOS lent the loop its threads. Requests that are still open need some after it has gone.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor())
        await asyncio.to_thread(DBOS.destroy)


def _chores() -> list[Coroutine[Any, Any, None]]:
    return [
        _every(PRUNE_SECONDS, _forget_old_jobs, "delete old jobs"),
        _every(INDEX_SECONDS, _index_for_search, "update the search index"),
    ]


async def _every(seconds: float, chore: Callable[[], None], aim: str) -> None:
    while True:
        try:
            await asyncio.to_thread(chore)
        except Exception:
            logger.exception("Could not %s", aim)
        await asyncio.sleep(seconds)


def _index_for_search() -> None:
    """Spares the next search the wait. This thread is lent, so it keeps no connection."""
    with closing(connection):
        fulltext.catch_up()


def _forget_old_jobs() -> None:
    long_ago = (timezone.now() - STRANDED_AFTER).isoformat()
    bare: dict[str, Any] = {"load_input": False, "load_output": False, "limit": 10_000}
    ended = DBOS.list_workflows(status=["SUCCESS", "ERROR", "CANCELLED"], **bare)
    stranded = DBOS.list_workflows(status="PENDING", end_time=long_ago, **bare)
    if old := [job.workflow_id for job in ended + stranded]:
        DBOS.delete_workflows(old)


async def _warm_up() -> None:
    """The first discussion would otherwise wait seconds for these imports."""
    # A broken configuration is reported to whoever starts a discussion.
    with suppress(CouncilError):
        backends = await in_database(Backends, None)
        ready = [backends.endpoint(name) for name in backends.names() if not backends.problem(name)]
        await asyncio.to_thread(preload, [endpoint for endpoint in ready if endpoint.api_key])
    await asyncio.to_thread(pricing.price_list)
    await asyncio.to_thread(render_markdown, "```python\npass\n```")
    # All this stays until exit. Searching it for garbage would pause every stream now and then.
    gc.freeze()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
