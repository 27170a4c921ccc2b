"""Asks one model alone: the council's question, sources and closing line, with no character."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import cast

from django.db.models import Q

from billing.ledger import Limit, LimitReachedError
from billing.models import Charge
from billing.sent import Sent
from councillib.providers.asking import shrinking
from councillib.providers.contract import (
    Effort,
    Endpoint,
    Listener,
    Message,
    ModelTraits,
    Reply,
    Request,
    Usage,
)
from councillib.providers.defaults import BYTES_PER_TOKEN
from councillib.providers.gateway import Gateway
from councillib.text import printable
from discussions import threads
from discussions.engine.leases import LeaseLostError
from discussions.engine.request import LONGEST_ANSWER, asked_for_ending, context_needed, today
from discussions.engine.spending import DiscussionLedger, evaluation_cap, live_calls
from discussions.evaluation.arms import single_models
from discussions.evidence.selection import Evidence
from discussions.formats import answers, decide, prompts
from discussions.formats.values import Task
from discussions.models import ArmAnswer, Evaluation, Question, Seat
from settings_app.backends.catalog import Backends

PLAIN = Task("Work out the answer to this question.", "")
# A small seat is asked to be brief. This model is not, so the same limit would cut it short.
SMALL_MODEL_ANSWER = 600


class _Ledger(DiscussionLedger):
    def __init__(self, evaluation: Evaluation, question: Question, lease: str) -> None:
        super().__init__(question.discussion, Charge.Purpose.EVALUATION, lease)
        self._evaluation = evaluation

    def limits(self, charge: Charge) -> Iterator[Limit]:
        yield from super().limits(charge)
        yield from evaluation_cap(self._evaluation)

    def under_way(self) -> Q:
        return live_calls(self.user)

    def check_may_spend(self) -> None:
        if not Evaluation.objects.filter(pk=self._evaluation.pk, lease=self._lease).exists():
            raise LeaseLostError
        super().check_may_spend()


class _Bill(Listener):
    usage = Usage()

    def spent(self, usage: Usage) -> None:
        self.usage += usage


class Alone:
    """One question. Making it reads the database, and `ask` does not."""

    def __init__(self, question: Question, evaluation: Evaluation, lease: str) -> None:
        self._discussion = discussion = question.discussion
        self._seats = list(discussion.seats.select_related("character"))
        sources = threads.sources_by_id([discussion.pk])
        self._sources = list(sources.values())
        self._source_ids = {source.name: pk for pk, source in sources.items()}
        self._backends = Backends(evaluation.owner)
        self._ledger = _Ledger(evaluation, question, lease)
        self._options = discussion.options.options or ()
        self._task = answers.with_closing_line(PLAIN, self._options)
        kept = list(question.answers.all())
        self.answered = {each.arm for each in kept if not each.lacks_ending}
        self._begun = {each.arm: each for each in kept if each.lacks_ending}

    async def ask(
        self, arm: str, gateway: Gateway, keep: Callable[[ArmAnswer], Awaitable[None]]
    ) -> None:
        """Passes the answer to `keep`: also before a second call, which a cap may refuse."""
        seat, bill = single_models(self._seats)[arm], _Bill()
        endpoint, started = self._backends.endpoint(seat.backend), time.monotonic()
        if begun := self._begun.get(arm):
            bill.usage, started = Usage(begun.tokens, cost=begun.cost), started - begun.seconds
        traits = await gateway.traits(endpoint, seat.model, self._ledger)

        async def call(request: Request, sent: Sent) -> Reply:
            meter = self._ledger.carrying(sent)
            with suppress(LimitReachedError):
                return await gateway.ask(endpoint, request, meter, bill)
            thrifty = min(request.max_tokens, prompts.THRIFTY_ANSWER)
            return await gateway.ask(endpoint, replace(request, max_tokens=thrifty), meter, bill)

        def stored(text: str, line: str, *, lacks_ending: bool = False) -> ArmAnswer:
            answer = answers.read(line, self._options)
            return ArmAnswer(
                arm=arm,
                option=printable(answer.option) if answer else "",
                confidence=answer.confidence if answer else None,
                text=printable(text),
                tokens=bill.usage.input + bill.usage.output,
                cost=bill.usage.cost,
                seconds=time.monotonic() - started,
                lacks_ending=lacks_ending,
            )

        async def whole(shrink: int) -> ArmAnswer:
            request, sent = await self._request(seat, endpoint, traits, shrink)
            if arm not in self._begun:
                text = (await call(request, sent)).message.text.strip()
                if (answer := stored(text, text)).option:
                    return answer
                self._begun[arm] = stored(text, "", lacks_ending=True)
                await keep(self._begun[arm])
            text = self._begun[arm].text
            reply = Reply(Message("assistant", (text,)), Usage())
            more = asked_for_ending(request, reply, self._task, small=traits.small)
            ending = (await call(more, sent)).message.text.strip()
            line = answers.line_in(ending)
            return stored(f"{text}\n\n{line or ending}", line)

        await keep(await shrinking(whole))

    async def _request(
        self, seat: Seat, endpoint: Endpoint, traits: ModelTraits, shrink: int
    ) -> tuple[Request, Sent]:
        discussion = self._discussion
        window = traits.context_tokens
        if endpoint.protocol == "ollama":
            needed = context_needed(discussion, self._seats, self._sources, prompts.Earlier())
            window = min(window, needed)
        longest = min(LONGEST_ANSWER, window // 4)
        for_sources = (window - longest) // shrink * 2 // 3
        if traits.small:
            opening = answers.with_closing_line(decide.OPENING, self._options)
            longest = min(longest, max(SMALL_MODEL_ANSWER, opening.brief_tokens))
            for_sources = min(for_sources, prompts.SMALL_MODEL_SOURCES)
        evidence = Evidence(self._sources)
        excerpt = await asyncio.to_thread(
            evidence.excerpt, discussion.topic, for_sources * BYTES_PER_TOKEN
        )
        images = evidence.images if traits.vision else ()
        names = {*excerpt.shown, *(each.name for each in self._sources if images and each.image)}
        sent = Sent(question=True, sources=frozenset(self._source_ids[name] for name in names))
        request = Request(
            model=seat.model,
            shared=prompts.shared(excerpt.text),
            system=f"Today is {today()}.",
            messages=(Message("user", (discussion.topic, self._task.instruction), images),),
            max_tokens=longest,
            effort=cast(Effort | None, discussion.options.effort or seat.effort or None),
            web_search=bool(discussion.options.web_search) and traits.web_search,
            context_tokens=window,
            person=discussion.owner_id,
        )
        return request, sent
