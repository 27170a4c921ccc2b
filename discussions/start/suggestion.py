"""One call that picks councilors for a question, and says why."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

from asgiref.sync import async_to_sync

from billing.allowances import cap_too_small
from billing.ledger import Ledger, Limit
from billing.models import Charge
from billing.sent import Sent
from councillib.db import release_connection
from councillib.errors import CouncilError
from councillib.providers.contract import Endpoint, Message, Reply, Request
from councillib.providers.gateway import Gateway
from councillib.structured import read_object, record
from discussions.engine.spending import DiscussionLedger
from discussions.formats import casting
from discussions.formats.prompts import clip
from discussions.formats.values import Candidate
from discussions.models import Discussion
from discussions.start import voices
from discussions.start.candidates import Offer, shortlist
from discussions.start.options import Options
from discussions.start.proposal import Proposal
from settings_app.backends.catalog import Backends, Choice

TOPIC_TOKENS = 2_000
# A reasoning model's thinking counts against it.
LONGEST_ANSWER = 2_000
CONTEXT_TOKENS = 8_192
DRAFT = "draft-"
OLDEST_DRAFT = timedelta(days=30)


@dataclass(frozen=True)
class Suggestion:
    reasons: list[tuple[Offer, str]]
    voice: Choice
    cost: Decimal | None

    @property
    def byline(self) -> str:
        price = f" for ${self.cost:.4f}" if self.cost else ""
        return f"Picked by {self.voice.backend}/{self.voice.model}{price}."

    @property
    def notices(self) -> list[str]:
        seated = (f"{offer.name} is seated. {why}".strip() for offer, why in self.reasons)
        return [*seated, self.byline]


def suggest(
    proposal: Proposal,
    options: Options,
    backends: Backends,
    discussion_id: str = "",
    draft: str = "",
) -> Suggestion:
    """Picks a panel, within the person's budget and the cap. A failure raises `CouncilError`.

    `draft` marks the calls of a form, for `adopt` to find if a discussion comes of it.
    """
    topic = proposal.checked_topic()
    voice, offers = picker_and_offers(proposal, options, backends)
    candidates = [offer.candidate for offer in offers]
    outline = proposal.outline(backends.user)
    outline.pk = discussion_id
    ledger = _CappedLedger(outline, options.cap, draft).carrying(Sent(question=True))
    release_connection()
    reply = _ask(backends.endpoint(voice.backend), _request(voice, topic, candidates), ledger)
    if not (picks := casting.read(read_object(reply.message.text), candidates)):
        raise CouncilError(
            f"{voice.model} picked no panel that could be read. Try again, or choose councilors."
        )
    by_id = {offer.id: offer for offer in offers}
    return Suggestion([(by_id[id], why) for id, why in picks.items()], voice, reply.usage.cost)


def adopt(discussion: Discussion, draft: str) -> None:
    """Counts the suggestions that its form asked for as the discussion's own calls."""
    if draft:
        calls = Charge.objects.filter(
            owner=discussion.owner, at__gt=discussion.created_at - OLDEST_DRAFT, lease=DRAFT + draft
        )
        calls.filter(discussion_id="").update(discussion_id=discussion.pk)


def picker_and_offers(
    proposal: Proposal, options: Options, backends: Backends
) -> tuple[Choice, list[Offer]]:
    """Says who would pick, and among whom. It calls nothing."""
    forced = voices.forced_voice(options, backends)
    within = None if forced else voices.reached(proposal.parent, backends.user)
    voice = forced or picker_of(options, backends, within)
    if voice.backend == "local":
        raise _too_small(voice.model)
    folder = Path.cwd() if proposal.from_command else None
    topic = proposal.checked_topic()
    offers = shortlist(topic, backends, forced, within=within, working_folder=folder)
    if len(offers) < casting.FEWEST:
        raise CouncilError("Too few councilors can run for there to be a choice. Check Settings.")
    return voice, offers


def picker_of(options: Options, backends: Backends, within: set[str] | None = None) -> Choice:
    """Chooses the secretary's model or the default one, unless a thread has not been sent there."""
    chosen = backends.preferences
    if chosen.secretary_backend and options.summary:
        voice = backends.choose(chosen.secretary_backend, chosen.secretary_model)
    else:
        voice = backends.default()
    if within is None or voice.backend in within:
        return voice
    if others := voices.vendors(backends, within):
        return others[0]
    raise CouncilError("None of this thread's backends can pick a panel. Name the councilors.")


def _request(voice: Choice, topic: str, candidates: Sequence[Candidate]) -> Request:
    return Request(
        voice.model,
        casting.SYSTEM,
        (Message("user", casting.alone(clip(topic, TOPIC_TOKENS), candidates)),),
        max_tokens=LONGEST_ANSWER,
        effort="low",
        json_schema=record(**casting.properties(candidates)),
        context_tokens=CONTEXT_TOKENS,
    )


@async_to_sync
async def _ask(endpoint: Endpoint, request: Request, ledger: Ledger) -> Reply:
    async with Gateway() as gateway:
        if (await gateway.traits(endpoint, request.model, ledger)).small:
            raise _too_small(request.model)
        return await gateway.ask(endpoint, request, ledger)


def _too_small(model: str) -> CouncilError:
    return CouncilError(f"{model} is too small a model to pick a panel. Choose the councilors.")


class _CappedLedger(DiscussionLedger):
    def __init__(self, discussion: Discussion, cap: Decimal | None, draft: str) -> None:
        super().__init__(discussion, Charge.Purpose.PANEL, draft and DRAFT + draft)
        self._cap = self.allowance.lower_cap(cap)

    def limits(self, charge: Charge) -> Iterator[Limit]:
        yield from super().limits(charge)
        if (cap := self._cap) is not None:
            yield Limit(cap, Charge.objects.none(), lambda most, left: cap_too_small(cap, most))
