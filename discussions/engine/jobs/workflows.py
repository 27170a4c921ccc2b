"""Makes a DBOS workflow of each job and chore.

DBOS runs them on a loop of its own. They hand the work to the site's loop, where it goes on even
while a broken job store is being replaced.
"""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextlib import closing
from contextvars import Context
from datetime import datetime
from functools import partial
from typing import Any

from dbos import DBOS
from django.db import OperationalError, connection

from councillib.db import StorageError
from discussions.engine.jobs.health import health
from discussions.engine.jobs.registry import CHORES, JOBS, Chore, Job
from discussions.engine.runner import Runner

logger = logging.getLogger(__name__)

ATTEMPTS = 3
RECOVERIES = 2

Work = Callable[[], Coroutine[Any, Any, None]]


class JobError(Exception):
    """Stands in for the real error, which DBOS would store and which may quote someone's words."""


class Workflows:
    def __init__(self, runner: Runner, on_end: Callable[[], None]) -> None:
        self._runner, self._on_end = runner, on_end
        self._loop = asyncio.get_running_loop()
        self._tasks: dict[str, asyncio.Task[bool]] = {}
        self._closed = False
        self.in_hand: set[str] = set()
        self.by_name = {job.name: self._of_job(job) for job in JOBS} | {
            chore.name: self._of_chore(chore) for chore in CHORES
        }

    @property
    def load(self) -> int:
        return len(self._tasks)

    async def close(self) -> None:
        """Cancels the work. Its workflows stay pending, for the next process to recover."""
        self._closed = True
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)

    def _of_job(self, job: Job) -> Callable[..., Any]:
        @DBOS.step(name=job.name, retries_allowed=True, max_attempts=ATTEMPTS)
        async def attempt(subject: object) -> None:
            await self._hand_over(f"{job.name} {subject}", partial(job.run, subject, self._runner))

        @DBOS.workflow(name=job.name, max_recovery_attempts=RECOVERIES if job.give_up else None)
        async def workflow(subject: object) -> None:
            self._keep_in_hand()
            await attempt(subject)

        return workflow

    def _of_chore(self, chore: Chore) -> Callable[..., Any]:
        def run() -> None:
            # The thread is lent, so it keeps no connection.
            with closing(connection):
                chore.run()

        @DBOS.workflow(name=chore.name, max_recovery_attempts=RECOVERIES)
        async def workflow(scheduled_at: datetime, context: object) -> None:
            self._keep_in_hand()
            await self._hand_over(chore.name, partial(asyncio.to_thread, run))

        return workflow

    def _keep_in_hand(self) -> None:
        """Notes the current workflow until DBOS has stored its outcome, and so freed its place."""
        workflow_id, task = DBOS.workflow_id, asyncio.current_task()

        def let_go(task: object) -> None:
            self.in_hand.discard(workflow_id or "")
            self._loop.call_soon_threadsafe(self._on_end, context=Context())

        if workflow_id and task:
            self.in_hand.add(workflow_id)
            task.add_done_callback(let_go)

    async def _hand_over(self, key: str, work: Work) -> None:
        # An empty context, so that DBOS does not take the work's own calls for steps.
        outcome = Context().run(asyncio.run_coroutine_threadsafe, self._do(key, work), self._loop)
        if not await asyncio.wrap_future(outcome):
            raise JobError

    async def _do(self, key: str, work: Work) -> bool:
        while earlier := self._tasks.get(key):
            await asyncio.wait([earlier])
        if not self._closed:
            task = self._tasks[key] = asyncio.create_task(_succeeds(key, work))
            task.add_done_callback(lambda task: self._tasks.pop(key))
            await asyncio.wait([task])
        if self._closed:
            # Until DBOS is shut down, which cancels this.
            await asyncio.Future()
        return task.result()


async def _succeeds(key: str, work: Work) -> bool:
    try:
        await work()
    except Exception as error:
        logger.exception("The job %s broke", key)
        if isinstance(error, StorageError | OperationalError):
            health.report_failed_write()
        return False
    return True
