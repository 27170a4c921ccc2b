"""Declares jobs and chores. An app's own are found in its `jobs.py`."""

from collections.abc import Callable, Coroutine, Iterable
from dataclasses import dataclass
from typing import Any

from discussions.engine.runner import Runner


@dataclass(frozen=True)
class Due:
    """One piece of work that the main database says is waiting."""

    # An id. Nobody's words may reach the job store, which a deletion does not clean.
    subject: str | int
    # Tells this request from an earlier one for the same subject.
    version: str = ""
    # At most `limit` jobs of one partition run at once.
    partition: str | None = None
    limit: int | None = None


@dataclass(frozen=True)
class Job:
    """A kind of DBOS workflow. `run` may be repeated, so it first checks what is left to do.

    `due` is asked each second and after each `discussion_changed`, so it must use an index. It is
    also how a lost job store is filled again. `give_up` records that the job kept raising, or kept
    dying with its process; without one, the job is tried for as long as it is due.
    """

    name: str
    run: Callable[[Any, Runner], Coroutine[Any, Any, None]]
    due: Callable[[], Iterable[Due]]
    give_up: Callable[[Any], None] | None = None
    # Whether a subject that is due has a lapsed lease, which shows that its process is frozen.
    leased: bool = False

    def workflow_id(self, due: Due) -> str:
        return f"{self.name}:{due.subject}:{due.version}"


@dataclass(frozen=True)
class Chore:
    name: str
    run: Callable[[], None]
    schedule: str


JOBS: list[Job] = []
CHORES: list[Chore] = []


def chore(schedule: str) -> Callable[[Callable[[], None]], Callable[[], None]]:
    """Has one process of the site call a function, on a thread, by this cron schedule in UTC.

    A sixth field, at the front, gives seconds. A turn that falls while no server runs is skipped.
    """

    def register(run: Callable[[], None]) -> Callable[[], None]:
        CHORES.append(Chore(run.__name__, run, schedule))
        return run

    return register
