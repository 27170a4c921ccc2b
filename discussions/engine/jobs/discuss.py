"""The job that sees a discussion to its end."""

import asyncio
from contextlib import AsyncExitStack

from billing.allowances import allowance
from billing.ledger import DEACTIVATED
from councillib.db import in_database
from discussions.changing import announce
from discussions.engine import leases
from discussions.engine.events import Event, TurnEnded
from discussions.engine.jobs.draw import order_if_wanted
from discussions.engine.jobs.registry import JOBS, Due, Job
from discussions.engine.runner import Runner
from discussions.formats.values import TurnStatus
from discussions.live.background import beside
from discussions.live.hub import hub
from discussions.models import Discussion, Status
from discussions.models.discussion import ACTIVE

WAIT_SECONDS = 0.5
# A discussion that kills its process takes its neighbours with it. Those that have died this often
# with no turn finished go one at a time until they finish one, so that only the culprit fails.
SUSPECT_AFTER = 3

_probation = asyncio.Lock()


async def discuss(discussion_id: str, runner: Runner) -> None:
    """Waits out a dead process's lease, and any of the owner's commands that take up the room."""
    while (recoveries := await in_database(leases.attend, discussion_id)) is not None:
        held_back = recoveries >= SUSPECT_AFTER and _probation.locked()
        if not held_back and await _run(discussion_id, runner, recoveries) not in ACTIVE:
            break
        await asyncio.sleep(WAIT_SECONDS)
    await in_database(order_if_wanted, discussion_id)
    hub.changed(discussion_id)


async def _run(discussion_id: str, runner: Runner, recoveries: int) -> Status:
    progress = asyncio.Event()

    def hear(event: Event) -> None:
        broadcast(event)
        if isinstance(event, TurnEnded) and event.turn.status == TurnStatus.COMPLETE:
            progress.set()

    async def clear_on_progress() -> None:
        await progress.wait()
        await probation.aclose()
        await in_database(Discussion.objects.filter(pk=discussion_id).update, recoveries=0)

    async with AsyncExitStack() as probation:
        if recoveries >= SUSPECT_AFTER:
            await probation.enter_async_context(_probation)
        with hub.broadcasting(discussion_id) as broadcast:
            if not recoveries:
                return await runner.run(discussion_id, broadcast)
            async with beside(clear_on_progress()):
                return await runner.run(discussion_id, hear)


def due() -> list[Due]:
    """Lists the server's discussions that nobody attends, and ends those that cannot go on."""
    unattended = Discussion.objects.unattended().select_related("owner").order_by("queued_at")
    waiting = []
    for discussion in unattended.only(
        "on_server", "queued_at", "owner__is_active", "owner__is_staff"
    ):
        if not discussion.on_server:
            leases.settle_abandoned()
            announce(discussion)
        elif discussion.owner and not discussion.owner.is_active:
            leases.stop_if_unattended(discussion, DEACTIVATED)
            announce(discussion)
        else:
            waiting.append(discussion)
    limits = {owner: allowance(owner).max_running for owner in {each.owner for each in waiting}}
    return [
        Due(each.pk, each.queued_at.isoformat(), str(each.owner_id), limits[each.owner])
        for each in waiting
    ]


JOBS.append(Job("discuss", discuss, due, leased=True))
