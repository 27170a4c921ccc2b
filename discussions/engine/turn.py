"""One turn: the call, any tools, one second asking, and the checks on what came back."""

import asyncio
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial

from billing.ledger import LimitReachedError
from councillib.providers.asking import asked_again, shrinking
from councillib.providers.contract import ProviderError, Reply, Request
from councillib.providers.gateway import Gateway
from discussions.engine.open_turn import OpenTurn
from discussions.engine.request import CallPlan, RequestBuilder, TooSmallError
from discussions.engine.research import Research
from discussions.engine.store import Store
from discussions.evidence.citations import check_citations
from discussions.formats import own_words
from discussions.formats.prompts import THRIFTY_ANSWER
from discussions.formats.values import Checked, Kind

NOT_OWN_WORDS = "The answer held no words of the councilor's own."
NO_ROOM_TO_SEARCH = "It did not search the web, which could have passed the cap or the budget."
UNSAID = "No source says this."
FROM_THE_WEB = (
    "Some quotations are in no source. They may be from the web search, and are unchecked."
)


class TurnRunner:
    def __init__(
        self, open_turn: OpenTurn, builder: RequestBuilder, store: Store, gateway: Gateway
    ) -> None:
        self._open, self._builder, self._store, self._gateway = open_turn, builder, store, gateway
        self._turn, self._task = open_turn.turn, open_turn.step.task
        self._research = Research(open_turn, store)

    async def run(self) -> None:
        """Fills in the turn, or raises."""
        try:
            plan, request, reply = await self._answer_in_any_voice()
        except TooSmallError as error:
            self._turn.data = {"skipped": str(error)}
            return
        checked = self._check(reply, plan)
        if checked.misses and self._task.ask_again_on_miss:
            checked = await self._second_answer(plan, request, reply, checked)
        if NOT_OWN_WORDS in checked.misses:
            raise ProviderError("empty", f"{NOT_OWN_WORDS} Retry the turn, or use another model.")
        self._turn.text = "\n\n".join([*(f"*{line}*" for line in self._task.preface), checked.text])
        self._turn.data |= checked.data
        if checked.misses:
            self._turn.data["misses"] = list(checked.misses)
        for miss in checked.misses:
            self._open.note(miss)
        await self._check_citations()

    async def _answer_in_any_voice(self) -> tuple[CallPlan, Request, Reply]:
        """Tries the step's own model and then, for a summary, those of the other seats."""
        turn, step = self._turn, self._open.step
        seats = [self._store.seats[number] for number in (step.voice, *step.spare_voices)]
        failures: list[tuple[str, ProviderError]] = []
        for turn.backend, turn.model in dict.fromkeys((s.backend, s.model) for s in seats):
            if failures:
                self._open.restart(str(failures[-1][1]))
            try:
                answer = await shrinking(self._first_answer)
            except ProviderError as error:
                failures.append((turn.model, error))
                continue
            for model, failure in failures:
                self._open.note(f"{turn.model} wrote this, because {model} failed. {failure}")
            return answer
        turn.backend, turn.model = seats[0].backend, seats[0].model
        raise failures[0][1]

    async def _first_answer(self, shrink: int) -> tuple[CallPlan, Request, Reply]:
        while True:
            plan = await self._builder.build(self._open, shrink)
            self._turn.notes = list(filter(None, plan.notes))
            try:
                return plan, *await self._answer_with_tools(plan)
            except ProviderError as error:
                if error.kind in ("too_long", "no_tools"):
                    self._open.restart(str(error))
                # The gateway remembers a model that has no tools, so the next plan has none.
                if not (error.kind == "no_tools" and plan.request.tools):
                    raise

    async def _answer_with_tools(self, plan: CallPlan) -> tuple[Request, Reply]:
        request, toolbox, research = plan.request, plan.toolbox, self._research
        if toolbox and (recalled := await research.recalled(toolbox)):
            [message] = request.messages
            parts = (*message.parts[:-1], *recalled, message.parts[-1])
            request = replace(request, messages=(replace(message, parts=parts),))
        while True:
            reply = await self._ask(plan, request)
            research.note_searches(reply, toolbox)
            if not (toolbox and reply.message.tool_calls and request.may_call_tools):
                return request, reply
            self._open.restart("")
            messages = (*request.messages, reply.message, await research.answer(toolbox, reply))
            request = replace(request, messages=messages, may_call_tools=research.may_go_on)

    async def _second_answer(
        self, plan: CallPlan, request: Request, reply: Reply, first: Checked
    ) -> Checked:
        complaint = " ".join(first.misses)
        self._open.restart(f"Asked again: {complaint}")
        try:
            second = self._check(
                await self._ask(plan, asked_again(request, reply, complaint)), plan
            )
        except ProviderError as error:
            self._open.note(f"A second asking failed: {error}")
            return first
        # Between two answers that both miss, the nearer one stands.
        return min(second, first, key=lambda c: (NOT_OWN_WORDS in c.misses, len(c.misses)))

    async def _ask(self, plan: CallPlan, request: Request) -> Reply:
        """Makes the call, asking for less if a limit has no room for all that it could cost."""
        ask = partial(
            self._gateway.ask, plan.endpoint, meter=self._store.ledger, listener=self._open
        )
        with suppress(LimitReachedError):
            return await ask(request)
        request = replace(request, max_tokens=min(request.max_tokens, THRIFTY_ANSWER))
        if request.may_search:
            with suppress(LimitReachedError):
                return await ask(request)
            self._open.note(NO_ROOM_TO_SEARCH)
        return await ask(replace(request, web_search=False))

    def _check(self, reply: Reply, plan: CallPlan) -> Checked:
        text = reply.message.text.strip()
        if self._task.schema:
            return self._task.check(text)
        if self._open.step.kind == Kind.SPEECH:
            text = self._own_words(text, plan)
        if reply.truncated and plan.small:
            text = own_words.whole_sentences(text)
        elif reply.truncated:
            self._open.note("The answer reached the output limit and ends early.")
        return self._task.check(text) if text else Checked("", misses=(NOT_OWN_WORDS,))

    def _own_words(self, text: str, plan: CallPlan) -> str:
        text = own_words.without_own_label(text, self._turn.name)
        names = [seat.name for seat in self._store.seats.values()]
        own = own_words.before_other_voices(text, names, bare_names_too=plan.small)
        if own != text:
            self._open.note("Lines that it wrote for another speaker were removed.")
        return own

    async def _check_citations(self) -> None:
        sources = list(self._store.sources)
        if not sources or self._open.step.kind not in (Kind.SPEECH, Kind.CONCLUSION):
            return
        said = [self._store.discussion.topic, *self._research.passages]
        said += [turn.uncited_text for turn in self._open.transcript.turns.values()]
        citations = await asyncio.to_thread(check_citations, self._turn.text, sources, said)
        # Most providers never show the pages that their search read.
        if self._research.searched and any(each.problem == UNSAID for each in citations):
            citations = [each for each in citations if each.problem != UNSAID]
            self._open.note(FROM_THE_WEB)
        self._turn.citations = [asdict(citation) for citation in citations]
