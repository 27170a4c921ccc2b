"""The job that draws an infographic."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from councillib.db import brief_transaction
from councillib.errors import CouncilError
from discussions import infographics
from discussions.changing import announce
from discussions.engine.jobs.registry import JOBS, Due, Job
from discussions.engine.runner import Runner
from discussions.formats.values import TurnStatus
from discussions.models import Discussion, Status

# A command has this long to begin a drawing that it ordered. After that, a server takes it on.
HEAD_START = timedelta(seconds=10)

_ordered_here: set[int] = set()


def order_infographics(discussion: Discussion) -> None:
    """Orders the pictures, for a server to draw."""
    ids = [row.pk for row in infographics.order(discussion)]
    transaction.on_commit(lambda: _ordered_here.update(ids))
    announce(discussion)


def order_if_wanted(discussion_id: str | None = None) -> None:
    """Orders what one discussion, or every one, asked to have drawn once it had ended."""
    wanting = Discussion.objects.filter(
        on_server=True, wants_infographic=True, status__in=(Status.COMPLETE, Status.PARTIAL)
    )
    for discussion in wanting.filter(pk=discussion_id) if discussion_id else wanting.order_by():
        with brief_transaction():
            if wanting.filter(pk=discussion.pk).update(wants_infographic=False):
                _order_unwatched(discussion)


def _order_unwatched(discussion: Discussion) -> None:
    try:
        order_infographics(discussion)
    except CouncilError as error:
        # Nobody is there to be told, so the refusal takes the picture's place.
        discussion.infographics.create(status=TurnStatus.FAILED, error=str(error))


async def draw(infographic_id: int, runner: Runner) -> None:
    await infographics.draw(infographic_id, runner.gateway)


def due() -> list[Due]:
    ordered, old = _ordered_here.copy(), timezone.now() - HEAD_START
    pending = dict(infographics.pending().order_by().values_list("pk", "created_at"))
    _ordered_here.difference_update(ordered - pending.keys())
    return [
        Due(pk)
        for pk, ordered_at in pending.items()
        if (pk in ordered or ordered_at < old) and not infographics.is_being_drawn(pk)
    ]


JOBS.append(Job("draw", draw, due, infographics.give_up))
