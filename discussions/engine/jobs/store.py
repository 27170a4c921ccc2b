"""DBOS's queues, kept in step with the main database. Every call here blocks."""

import logging
import secrets
import sqlite3
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import Any

from dbos import DBOS, DBOSConfig, SetEnqueueOptions, SetWorkflowID, WorkflowStatus
from django.conf import settings

from councillib import presence
from discussions.engine.jobs.registry import CHORES, Due, Job, chore
from discussions.models.discussion import LEASE

JOBS_FILE = "jobs.sqlite3"
ENQUEUED, PENDING, SUCCESS = "ENQUEUED", "PENDING", "SUCCESS"
FAILED = ["ERROR", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
# How soon a process notices what another has queued. One on SQLite wakes its own queues.
SHARED_POLL_SECONDS, LONE_POLL_SECONDS = 0.5, 30
STUCK_SECONDS = 15
INSPECTION_SECONDS = 20
# By then a job that a live process took has a lease, even if it had to wait for a dead one's.
ATTENDED_WITHIN_SECONDS = LEASE.total_seconds() + 2


class BrokenStoreError(Exception):
    pass


class JobStore:
    """Holds ids only, and nothing that the main database cannot put back."""

    def __init__(self, workflows: Mapping[str, Callable[..., Any]]) -> None:
        self.executor = secrets.token_hex(8)
        self._workflows = workflows
        self._file = None if settings.COUNCIL_DATABASE_URL else settings.COUNCIL_HOME / JOBS_FILE
        self._stuck_since: dict[str, float] = {}

    def open(self, limits: Iterable[int | None]) -> None:
        """Launches DBOS, which recovers whatever this process held in it before."""
        self._stuck_since, self._inspected_at = {}, time.monotonic()
        if self._file:
            _inspect(self._file)
            self._inode = self._file.stat().st_ino
        _route_log()
        DBOS(config=self._config())
        DBOS.launch()
        # A new queue takes up to a second to get its thread, which no start should wait for.
        for limit in limits:
            self._register(limit)
        self._forget_retired()
        DBOS.apply_schedules(
            [
                {
                    "schedule_name": c.name,
                    "workflow_fn": self._workflows[c.name],
                    "schedule": c.schedule,
                }
                for c in CHORES
            ]
        )

    def close(self) -> None:
        DBOS.destroy()

    def discard(self) -> None:
        """Closes the store and, on SQLite, deletes it."""
        self.close()
        if self._file:
            for path in self._file.parent.glob(f"{JOBS_FILE}*"):
                path.unlink(missing_ok=True)

    def reconcile(
        self, wanted: Iterable[tuple[Job, Due]], in_hand: Collection[str]
    ) -> tuple[set[str], list[tuple[Job, Due]]]:
        """Queues what is missing and recovers what has died. Raises if the store is unusable.

        `in_hand` has the workflows that this process is running. Returns the queues to wake, and
        the work that DBOS has given up on.
        """
        self._check_file()
        live = {each.workflow_id: each for each in _list(status=[ENQUEUED, PENDING])}
        self._check_progress(live.values(), in_hand)
        by_id = {job.workflow_id(due): (job, due) for job, due in wanted}
        queues = self._recover(live.values(), {key for key in by_id if by_id[key][0].leased})
        queues |= {each.queue_name or "" for each in live.values() if each.status == ENQUEUED}
        # DBOS would order by the time of queueing, which SQLite keeps only to the second.
        places = count(1 + max((each.priority or 0 for each in live.values()), default=0))
        known, abandoned = dict(live), []
        if unknown := [key for key in by_id if key not in live]:
            known |= {each.workflow_id: each for each in _list(workflow_ids=unknown)}
        for key, (job, due) in by_id.items():
            if workflow := known.get(key):
                is_in_place = workflow.queue_name == _queue(due.limit)
                if workflow.status == PENDING or (workflow.status == ENQUEUED and is_in_place):
                    continue
                if workflow.status in FAILED and job.give_up:
                    abandoned.append((job, due))
                    continue
                # It ended with its work undone, or its person's limit has changed.
                DBOS.delete_workflows([key])
            queues.add(self._enqueue(job, due, next(places)))
        return queues, abandoned

    def wake(self, queues: Iterable[str]) -> None:
        for name in queues:
            DBOS.wake_queue(name)

    def _forget_retired(self) -> None:
        """Deletes the chores and jobs that only an earlier release could run."""
        for schedule in DBOS.list_schedules():
            if schedule["schedule_name"] not in self._workflows:
                DBOS.delete_schedule(schedule["schedule_name"])
        live = _list(status=[ENQUEUED, PENDING])
        if retired := [each.workflow_id for each in live if each.name not in self._workflows]:
            DBOS.delete_workflows(retired)

    def _enqueue(self, job: Job, due: Due, place: int) -> str:
        queue = _queue(due.limit)
        if not DBOS.retrieve_queue(queue):
            self._register(due.limit)
        partition = due.partition if due.limit else None
        options = SetEnqueueOptions(queue_partition_key=partition, priority=place)
        # However many processes send this id, DBOS keeps one workflow.
        with SetWorkflowID(job.workflow_id(due)), options:
            DBOS.enqueue_workflow(queue, self._workflows[job.name], due.subject)
        return queue

    def _register(self, limit: int | None) -> None:
        poll = LONE_POLL_SECONDS if self._file else SHARED_POLL_SECONDS
        DBOS.register_queue(_queue(limit), partition_concurrency=limit, polling_interval_sec=poll)

    def _recover(self, live: Iterable[WorkflowStatus], lapsed: Collection[str]) -> set[str]:
        """Takes back every job of a dead or frozen process, and returns their queues."""
        taken = [w for w in live if w.status == PENDING and w.executor_id != self.executor]
        others = {workflow.executor_id or "" for workflow in taken}
        gone = {each for each in others if not presence.is_held(f"worker-{each}")}
        long_ago = (time.time() - ATTENDED_WITHIN_SECONDS) * 1000
        for workflow in taken:
            if workflow.workflow_id in lapsed and (workflow.dequeued_at or 0) < long_ago:
                gone.add(workflow.executor_id or "")
        if gone:
            DBOS.recover_workflows(list(gone))
        return {workflow.queue_name or "" for workflow in taken if workflow.executor_id in gone}

    def _check_file(self) -> None:
        if not self._file:
            return
        # Open connections go on reading a file that has been deleted or replaced.
        if self._file.stat().st_ino != self._inode:
            raise BrokenStoreError(f"{self._file} has been replaced")
        if time.monotonic() - self._inspected_at > INSPECTION_SECONDS:
            self._inspected_at = time.monotonic()
            _inspect(self._file)

    def _check_progress(self, live: Collection[WorkflowStatus], in_hand: Collection[str]) -> None:
        """Notices the errors that DBOS's threads only log, such as an outcome left unwritten."""
        busy = {(w.queue_name, w.queue_partition_key) for w in live if w.status == PENDING}

        def is_stuck(workflow: WorkflowStatus) -> bool:
            if workflow.status == PENDING:
                return workflow.executor_id == self.executor and workflow.workflow_id not in in_hand
            partition = workflow.queue_partition_key
            return not partition or (workflow.queue_name, partition) not in busy

        now = time.monotonic()
        stuck = (workflow.workflow_id for workflow in live if is_stuck(workflow))
        self._stuck_since = {key: self._stuck_since.get(key, now) for key in stuck}
        if now - min(self._stuck_since.values(), default=now) > STUCK_SECONDS:
            raise BrokenStoreError(f"A job has not moved for {STUCK_SECONDS} seconds")

    def _config(self) -> DBOSConfig:
        return {
            "name": "council",
            "system_database_url": settings.COUNCIL_DATABASE_URL or f"sqlite:///{self._file}",
            # Pinned, or an upgrade would leave the queued jobs to a version that no longer runs.
            "application_version": "1",
            "executor_id": self.executor,
            "max_executor_threads": 8,
            "sys_db_pool_size": 5,
            # A process that freezes as it takes a job must let go of the queue.
            "sys_db_idle_transaction_timeout_sec": 5,
            "log_level": "WARNING",
            "enable_otlp": False,
        }


@chore("* * * * *")
def delete_ended_jobs() -> None:
    presence.forget_dead("worker-")
    if ended := _list(status=[SUCCESS, "CANCELLED", *FAILED], limit=10_000):
        DBOS.delete_workflows([workflow.workflow_id for workflow in ended])


def _queue(limit: int | None) -> str:
    """Names the queue for a limit. DBOS gives all the partitions of one queue the same."""
    return f"council-{limit}-each" if limit else "council"


def _list(**filters: Any) -> list[WorkflowStatus]:
    return DBOS.list_workflows(load_input=False, load_output=False, **filters)


def _route_log() -> None:
    logger = logging.getLogger("dbos")
    # With a handler of its own, DBOS leaves the terminal alone and its records reach our log.
    logger.handlers, logger.propagate = [logging.NullHandler()], True
    logger.addFilter(_is_news)


def _is_news(record: logging.LogRecord) -> bool:
    # DBOS warns of this twice for every job at an ordinary shutdown.
    return not record.getMessage().startswith("Asyncio task cancelled")


def _inspect(file: Path) -> None:
    with closing(sqlite3.connect(file, timeout=STUCK_SECONDS)) as database:
        if database.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise BrokenStoreError(f"{file} is damaged")
