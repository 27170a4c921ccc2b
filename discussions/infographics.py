"""A picture of a discussion's conclusion, from an image model."""

import logging

from django.db.models import QuerySet

from billing.models import Charge
from billing.sent import Sent
from councillib import presence
from councillib.db import brief_transaction, in_database, persistently
from councillib.errors import CouncilError
from councillib.providers.contract import Endpoint, Image, Usage
from councillib.providers.defaults import IMAGE_MODELS
from councillib.providers.gateway import Gateway
from discussions import privacy
from discussions.actions import BEING_DRAWN, NOTHING_TO_DRAW
from discussions.engine.spending import DiscussionLedger
from discussions.formats.values import TurnStatus
from discussions.models import Discussion, Infographic
from settings_app.backends.catalog import Backends

logger = logging.getLogger(__name__)

INTERRUPTED = "The drawing was interrupted. Try again."
LONGEST_CONCLUSION = 6_000
PROMPT = """\
Design a clear, calm editorial infographic of how a council answered a question. Put the title at \
the top, then the conclusion, each councilor's position in a few words, and what they still \
disagree on. Use large legible type in the language of the text, and add no facts of your own.

Title: {title}

{conclusion}"""


class DrawingLedger(DiscussionLedger):
    def __init__(self, discussion: Discussion) -> None:
        super().__init__(discussion, Charge.Purpose.INFOGRAPHIC)

    def check_affordable(self, endpoints: list[Endpoint]) -> None:
        """Raises what reserving a picture on each would raise now. Needs a transaction."""
        self.check_may_spend()
        each = self._amounts(Usage(cost=None))["counted"]
        on_site_keys = sum(not endpoint.own_key for endpoint in endpoints)
        self._fits(Charge(on_site_key=True, counted=each * on_site_keys))


def painters(backends: Backends) -> list[str]:
    """Names the backends that each draw one: the configured ones, or else the first with a key."""
    chosen = [name for name in backends.preferences.infographic_backends if name in IMAGE_MODELS]
    ready = [name for name in chosen or IMAGE_MODELS if not backends.problem(name)]
    refusals = [backends.refusal(name) for name in chosen or IMAGE_MODELS]
    if not ready and all(refusals):
        raise CouncilError(f"{refusals[0]} Go without the infographic.")
    if not ready:
        raise CouncilError(
            f"An infographic needs a key for {' or '.join(chosen or IMAGE_MODELS)}. Save one in "
            "Settings, or go without the infographic."
        )
    return ready if chosen else ready[:1]


@brief_transaction()
def order(discussion: Discussion) -> list[Infographic]:
    """Makes the rows that wait for `draw`. The owner's key and budget pay for them."""
    backends = privacy.backends_for(discussion)
    names = painters(backends)
    Discussion.objects.filter(pk=discussion.pk).update(wants_infographic=False)
    if not _conclusion(discussion):
        raise CouncilError(NOTHING_TO_DRAW)
    if pending().filter(discussion=discussion).exists():
        raise CouncilError(BEING_DRAWN)
    DrawingLedger(discussion).check_affordable([backends.endpoint(name) for name in names])
    return [
        discussion.infographics.create(
            backend=name, model=IMAGE_MODELS[name], status=TurnStatus.RUNNING
        )
        for name in names
    ]


def pending() -> QuerySet[Infographic]:
    """Selects those that are being drawn, or waiting to be."""
    return Infographic.objects.filter(status=TurnStatus.RUNNING)


def is_being_drawn(infographic_id: int) -> bool:
    return presence.is_held(f"infographic-{infographic_id}")


def give_up(infographic_id: int) -> None:
    """Fails a pending one that no live process is drawing."""
    if not is_being_drawn(infographic_id):
        _fail(infographic_id, INTERRUPTED)


async def draw(infographic_id: int, gateway: Gateway) -> None:
    """Draws it, unless another process has. The row ends complete or failed, unless cancelled."""
    async with presence.holding(f"infographic-{infographic_id}"):
        try:
            if job := await persistently(_job, infographic_id):
                await persistently(_store, infographic_id, *await gateway.draw(*job))
        except Exception as error:
            logger.exception("Infographic %s failed", infographic_id)
            fault = "An internal error ended this drawing. See council.log in the home folder."
            reason = str(error) if isinstance(error, CouncilError) else fault
            await in_database(_fail, infographic_id, reason)


def _conclusion(discussion: Discussion) -> str:
    return discussion.turns.finished_conclusions().values_list("text", flat=True).first() or ""


def _job(infographic_id: int) -> tuple[Endpoint, str, DrawingLedger] | None:
    row = pending().filter(pk=infographic_id).first()
    if row is None:
        return None
    conclusion = _conclusion(row.discussion)[:LONGEST_CONCLUSION]
    prompt = PROMPT.format(title=row.discussion, conclusion=conclusion)
    endpoint = Backends(row.discussion.owner).endpoint(row.backend)
    turns = frozenset(row.discussion.turns.finished_conclusions().values_list("pk", flat=True))
    # The question stands in for a title that is missing.
    sent = Sent(title=bool(row.discussion.title), question=not row.discussion.title, turns=turns)
    return endpoint, prompt, DrawingLedger(row.discussion).carrying(sent)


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
