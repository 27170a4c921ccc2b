"""One turn's calls: the first, those after tools, and one second asking."""

from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial

from billing.ledger import NO_SEARCH, BarredError, LimitReachedError
from councillib.providers.asking import asked_again, shrinking
from councillib.providers.attempt import SPENT_ON_THINKING
from councillib.providers.contract import ProviderError, Reply, Request
from councillib.providers.gateway import Gateway
from discussions.engine import sent
from discussions.engine.judge import NOT_OWN_WORDS, Judge, Judged
from discussions.engine.open_turn import OpenTurn
from discussions.engine.request import CallPlan, RequestBuilder, TooSmallError, asked_for_ending
from discussions.engine.research import Research
from discussions.engine.store import Store
from discussions.formats.prompts import THRIFTY_ANSWER

ASKING_AGAIN_FAILED = "A second asking failed:"
NO_ROOM_TO_SEARCH = "It did not search the web, which could have passed the cap or the budget."


class TurnRunner:
    def __init__(
        self, open_turn: OpenTurn, builder: RequestBuilder, store: Store, gateway: Gateway
    ) -> None:
        self._open, self._builder, self._store, self._gateway = open_turn, builder, store, gateway
        self._turn, self._task = open_turn.turn, open_turn.step.task
        self._research = Research(open_turn, store)
        self._judge = Judge(open_turn, store, self._research)

    async def run(self) -> None:
        """Fills in the turn, or raises."""
        try:
            plan, request, reply = await self._answer_in_any_voice()
        except TooSmallError as error:
            self._turn.text, self._turn.data = self._task.if_skipped, {"skipped": str(error)}
            return
        answer = await self._judge.reply(reply, small=plan.small)
        try:
            if answer.lacks_only_its_ending:
                answer = await self._with_ending(plan, request, reply, answer)
            elif answer.misses and self._task.ask_again_on_miss:
                answer = await self._second_answer(plan, request, reply, answer)
        except LimitReachedError:
            # What a web search quoted is not stored, so its citations could not be checked later.
            if not self._research.searched:
                self._open.keep_first_answer(reply)
            raise
        if NOT_OWN_WORDS in answer.misses:
            raise ProviderError("empty", f"{NOT_OWN_WORDS} Retry the turn, or use another model.")
        self._turn.text = answer.text
        self._turn.citations = [asdict(citation) for citation in answer.citations]
        self._turn.data |= answer.data
        if answer.misses:
            self._turn.data["misses"] = list(answer.misses)
        for note in (*answer.notes, *answer.misses):
            self._open.note(note)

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
        roomy = False
        while True:
            plan = await self._builder.build(self._open, shrink, roomy=roomy)
            self._turn.notes = list(filter(None, plan.notes))
            try:
                return plan, *await self._answer_with_tools(plan)
            except ProviderError as error:
                if error.kind in ("too_long", "no_tools"):
                    self._open.restart(str(error))
                if SPENT_ON_THINKING in str(error) and plan.could_be_roomier:
                    roomy = True
                # The gateway remembers a model that has no tools, so the next plan has none.
                elif not (error.kind == "no_tools" and plan.request.tools):
                    raise

    async def _answer_with_tools(self, plan: CallPlan) -> tuple[Request, Reply]:
        request, toolbox, research = plan.request, plan.toolbox, self._research
        if toolbox and (recalled := await research.recalled(toolbox)):
            [message] = request.messages
            parts = (*message.parts[:-1], *recalled, message.parts[-1])
            request = replace(request, messages=(replace(message, parts=parts),))
        if kept := self._open.replay_first_answer():
            return request, kept
        while True:
            reply = await self._ask(plan, request)
            research.note_searches(reply, toolbox)
            if not (toolbox and reply.message.tool_calls and request.may_call_tools):
                return request, reply
            self._open.restart("")
            messages = (*request.messages, reply.message, await research.answer(toolbox, reply))
            request = replace(request, messages=messages, may_call_tools=research.may_go_on)

    async def _second_answer(
        self, plan: CallPlan, request: Request, reply: Reply, first: Judged
    ) -> Judged:
        complaint = " ".join(first.misses)
        self._open.restart(f"Asked again: {complaint}")
        if again := await self._ask_again(plan, asked_again(request, reply, complaint)):
            second = await self._judge.reply(again, small=plan.small)
            return min(second, first, key=lambda each: each.faults)
        return first

    async def _with_ending(
        self, plan: CallPlan, request: Request, reply: Reply, first: Judged
    ) -> Judged:
        """Asks for the closing line alone, so that the rest is not paid for twice."""
        self._open.text("\n\n")
        request = asked_for_ending(request, reply, self._task, small=plan.small)
        self._open.is_json = request.json_schema is not None
        again = await self._ask_again(plan, request)
        return await self._judge.ended(first, again) if again else first

    async def _ask_again(self, plan: CallPlan, request: Request) -> Reply | None:
        try:
            return await self._ask(plan, request)
        except ProviderError as error:
            self._open.note(f"{ASKING_AGAIN_FAILED} {error}")
            return None

    async def _ask(self, plan: CallPlan, request: Request) -> Reply:
        """Makes the call, asking for less if a limit has no room for all that it could cost."""
        listed = any(call["name"] == "list_files" for call in self._turn.tool_calls)
        looked_up = sent.of_sources(self._store, self._research.sources_read, listed=listed)
        meter = self._store.ledger.carrying(plan.sent | looked_up)
        ask = partial(self._gateway.ask, plan.endpoint, meter=meter, listener=self._open)
        with suppress(LimitReachedError):
            return await ask(request)
        request = replace(request, max_tokens=min(request.max_tokens, THRIFTY_ANSWER))
        if request.may_search:
            try:
                return await ask(request)
            except LimitReachedError as error:
                self._open.note(NO_SEARCH if isinstance(error, BarredError) else NO_ROOM_TO_SEARCH)
        return await ask(replace(request, web_search=False))
