"""A picture of a discussion's conclusion, from an image model."""

import asyncio
import logging
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from billing.ledger import Ledger
from billing.models import Charge
from councillib.db import brief_transaction, in_database
from councillib.errors import CouncilError
from councillib.providers.contract import Endpoint, Image, Usage
from councillib.providers.defaults import IMAGE_MODELS
from councillib.providers.gateway import Gateway
from discussions.formats.values import Kind, TurnStatus
from discussions.models import Discussion, Infographic
from settings_app.backends.catalog import Backends

logger = logging.getLogger(__name__)

PATIENCE = timedelta(minutes=10)
LONGEST_CONCLUSION = 6_000
PROMPT = """\
Design a clear, calm editorial infographic of how a council answered a question. Put the title at \
the top, then the conclusion, each councilor's position in a few words, and what they still \
disagree on. Use large legible type in the language of the text, and add no facts of your own.

Title: {title}

{conclusion}"""


def painters(backends: Backends) -> list[str]:
    """The backends that will each draw one: the configured ones, or else the first with a key."""
    chosen = [name for name in backends.preferences.infographic_backends if name in IMAGE_MODELS]
    ready = [name for name in chosen or IMAGE_MODELS if not backends.problem(name)]
    if not ready:
        raise CouncilError(
            f"An infographic needs a key for {' or '.join(chosen or IMAGE_MODELS)}. Save one in "
            "Settings, or go without the infographic."
        )
    return ready if chosen else ready[:1]


@brief_transaction()
def order(discussion: Discussion) -> list[Infographic]:
    """Rows that wait for `draw`. They are paid for with the owner's key and budget."""
    backends = Backends(discussion.owner)
    names = painters(backends)
    Discussion.objects.filter(pk=discussion.pk).update(wants_infographic=False)
    if not _conclusion(discussion):
        raise CouncilError(
            "There is no conclusion to draw. Finish the discussion with a summary first."
        )
    if pending().filter(discussion=discussion).exists():
        raise CouncilError("An infographic is already being drawn. Wait for it.")
    return [
        discussion.infographics.create(
            backend=name, model=IMAGE_MODELS[name], status=TurnStatus.RUNNING
        )
        for name in names
    ]


def pending() -> QuerySet[Infographic]:
    """Those still being drawn. One whose process died is given up after a while."""
    running = Infographic.objects.filter(status=TurnStatus.RUNNING)
    abandoned = running.filter(created_at__lt=timezone.now() - PATIENCE)
    if abandoned.exists():
        abandoned.update(status=TurnStatus.FAILED, error="The drawing was interrupted. Try again.")
    return running


async def draw(infographic_id: int, gateway: Gateway) -> None:
    """Ends with the row complete or failed."""
    try:
        if job := await in_database(_job, infographic_id):
            await in_database(_store, infographic_id, *await gateway.draw(*job))
    except CouncilError as error:
        logger.error("Infographic %s failed", infographic_id, exc_info=error)
        await in_database(_fail, infographic_id, str(error))
    except asyncio.CancelledError:
        await in_database(_fail, infographic_id, "The drawing was interrupted. Try again.")
        raise


def _conclusion(discussion: Discussion) -> str:
    turns = discussion.turns.filter(kind=Kind.CONCLUSION, status=TurnStatus.COMPLETE)
    return turns.values_list("text", flat=True).first() or ""


def _job(infographic_id: int) -> tuple[Endpoint, str, Ledger] | None:
    row = pending().filter(pk=infographic_id).first()
    if row is None:
        return None
    conclusion = _conclusion(row.discussion)[:LONGEST_CONCLUSION]
    prompt = PROMPT.format(title=row.discussion, conclusion=conclusion)
    owner = row.discussion.owner
    ledger = Ledger(owner, Charge.Purpose.INFOGRAPHIC, row.discussion_id)
    return Backends(owner).endpoint(row.backend), prompt, ledger


def _store(infographic_id: int, image: Image, usage: Usage) -> None:
    Infographic.objects.filter(pk=infographic_id).update(
        status=TurnStatus.COMPLETE,
        error="",
        media_type=image.media_type,
        image=image.data,
        cost=usage.cost,
    )


def _fail(infographic_id: int, error: str) -> None:
    pending().filter(pk=infographic_id).update(status=TurnStatus.FAILED, error=error)
