"""What a server does for this app in the background."""

from decisions import retention
from decisions.notifications import causes, deliveries
from discussions.engine.jobs.registry import JOBS, Job, chore
from discussions.engine.runner import Runner


async def deliver(delivery_id: str, runner: Runner) -> None:
    await deliveries.attempt(delivery_id)


JOBS.append(Job("deliver", deliver, deliveries.due, deliveries.broke))


@chore("*/30 * * * * *")
def remind_of_reviews() -> None:
    causes.reviews_due()


@chore("*/5 * * * *")
def apply_retention() -> None:
    retention.sweep()
