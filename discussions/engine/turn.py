"""One turn: the call, any tools, one second asking, and the checks on what came back."""

import asyncio
from dataclasses import asdict, replace
from functools import partial

from billing.ledger import LimitReachedError
from councillib.providers.asking import asked_again, shrinking
from councillib.providers.contract import (
    Message,
    ProviderError,
    Reply,
    Request,
    ToolCall,
    ToolResult,
)
from councillib.providers.gateway import Gateway
from discussions.engine.open_turn import OpenTurn
from discussions.engine.request import CallPlan, RequestBuilder, TooSmallError
from discussions.engine.store import Store
from discussions.evidence.citations import check_citations
from discussions.evidence.tools import MAX_TOOL_CALLS, Toolbox
from discussions.formats import own_words
from discussions.formats.values import Checked, Kind

# The output limit when a budget has no room for the usual one.
THRIFTY_ANSWER = 6_000
NO_MORE_TOOLS = "You have used all of your tool calls. Answer now from what you have."
NOT_OWN_WORDS = "The answer held no words of the councilor's own."


class TurnRunner:
    def __init__(
        self, open_turn: OpenTurn, builder: RequestBuilder, store: Store, gateway: Gateway
    ) -> None:
        self._open, self._builder, self._store, self._gateway = open_turn, builder, store, gateway
        self._task = open_turn.step.task

    async def run(self) -> None:
        """Fills in the turn, or raises."""
        try:
            plan, request, reply = await shrinking(self._first_answer)
        except TooSmallError as error:
            self._open.turn.data = {"skipped": str(error)}
            return
        checked = self._check(reply, plan)
        if checked.misses and self._task.ask_again_on_miss:
            checked = await self._second_answer(plan, request, reply, checked)
        if NOT_OWN_WORDS in checked.misses:
            raise ProviderError("empty", f"{NOT_OWN_WORDS} Retry the turn, or use another model.")
        turn = self._open.turn
        turn.text = "\n\n".join([*(f"*{line}*" for line in self._task.preface), checked.text])
        turn.data = (
            {**checked.data, "misses": list(checked.misses)}
            if checked.misses
            else dict(checked.data)
        )
        for miss in checked.misses:
            self._open.note(miss)
        await self._check_citations()

    async def _first_answer(self, shrink: int) -> tuple[CallPlan, Request, Reply]:
        while True:
            plan = await self._builder.build(self._open, shrink)
            self._open.turn.notes = list(filter(None, plan.notes))
            try:
                return plan, *await self._research(plan)
            except ProviderError as error:
                if error.kind in ("too_long", "no_tools"):
                    self._open.restart(str(error))
                # The gateway remembers a model that has no tools, so the next plan has none.
                if not (error.kind == "no_tools" and plan.toolbox):
                    raise

    async def _second_answer(
        self, plan: CallPlan, request: Request, reply: Reply, first: Checked
    ) -> Checked:
        complaint = " ".join(first.misses)
        request = asked_again(request, reply, complaint)
        self._open.restart(f"Asked again: {complaint}")
        try:
            second = self._check(await self._ask(plan, request), plan)
        except ProviderError as error:
            self._open.note(f"A second asking failed: {error}")
            return first
        # Between two answers that both miss, the nearer one stands.
        return min(second, first, key=lambda c: (NOT_OWN_WORDS in c.misses, len(c.misses)))

    async def _research(self, plan: CallPlan) -> tuple[Request, Reply]:
        request, toolbox, calls = plan.request, plan.toolbox, 0
        while True:
            reply = await self._ask(plan, request)
            self._show_searches(reply, toolbox)
            if not (toolbox and reply.message.tool_calls and request.may_call_tools):
                return request, reply
            self._open.restart("")
            results = []
            for call in reply.message.tool_calls:
                calls += 1
                allowed = calls <= MAX_TOOL_CALLS
                results.append(
                    ToolResult(call, await self._use(toolbox, call) if allowed else NO_MORE_TOOLS)
                )
            request = replace(
                request,
                messages=(
                    *request.messages,
                    reply.message,
                    Message("user", tool_results=tuple(results)),
                ),
                may_call_tools=calls < MAX_TOOL_CALLS,
            )

    async def _use(self, toolbox: Toolbox, call: ToolCall) -> str:
        outcome = await toolbox.run(call)
        self._open.used_tool(call.name, outcome.summary)
        if outcome.fetched:
            self._open.fetched.append(outcome.fetched)
            self._store.sources.append(outcome.fetched)
        return outcome.text

    def _show_searches(self, reply: Reply, toolbox: Toolbox | None) -> None:
        for query in reply.web_queries:
            self._open.used_tool("web_search", f"Searched the web for “{query}”")
        for result in reply.web_results:
            self._open.used_tool("web_result", f"Found {result.title} {result.url}")
        if toolbox:
            toolbox.allow_links(result.url for result in reply.web_results)

    async def _ask(self, plan: CallPlan, request: Request) -> Reply:
        ask = partial(
            self._gateway.ask, plan.endpoint, meter=self._store.ledger, listener=self._open
        )
        try:
            return await ask(request)
        except LimitReachedError:
            return await ask(replace(request, max_tokens=min(request.max_tokens, THRIFTY_ANSWER)))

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
        text = own_words.without_own_label(text, self._open.turn.name)
        names = [seat.name for seat in self._store.seats.values()]
        own = own_words.before_other_voices(text, names, bare_names_too=plan.small)
        if own != text:
            self._open.note("Lines that it wrote for another speaker were removed.")
        return own

    async def _check_citations(self) -> None:
        open_turn, sources = self._open, list(self._store.sources)
        if sources and open_turn.step.kind in (Kind.SPEECH, Kind.CONCLUSION):
            said = [self._store.discussion.topic]
            said += [turn.uncited_text for turn in open_turn.transcript.turns.values()]
            citations = await asyncio.to_thread(check_citations, open_turn.turn.text, sources, said)
            open_turn.turn.citations = [asdict(citation) for citation in citations]
