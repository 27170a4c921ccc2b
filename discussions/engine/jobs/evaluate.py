"""The job that sees an evaluation to its end."""

import asyncio

from councillib.db import in_database
from discussions.engine.jobs.discuss import WAIT_SECONDS
from discussions.engine.jobs.registry import JOBS, Due, Job
from discussions.engine.run import INTERNAL_ERROR
from discussions.engine.runner import Runner
from discussions.evaluation import services
from discussions.evaluation.run import run
from discussions.models import Evaluation


async def evaluate(evaluation_id: str, runner: Runner) -> None:
    """Waits out a dead process's lease."""
    started = Evaluation.objects.filter(
        pk=evaluation_id, on_server=True, status=Evaluation.Status.RUNNING
    )
    while await in_database(started.exists):
        await run(evaluation_id, runner.gateway)
        await asyncio.sleep(WAIT_SECONDS)


def due() -> list[Due]:
    waiting = Evaluation.objects.unattended().filter(on_server=True).order_by("queued_at")
    return [Due(pk, at.isoformat()) for pk, at in waiting.values_list("pk", "queued_at")]


def give_up(evaluation_id: str) -> None:
    services.stop(evaluation_id, INTERNAL_ERROR)


JOBS.append(Job("evaluate", evaluate, due, give_up, leased=True))
