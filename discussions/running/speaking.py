"""One turn: the call, any tools, one second asking, and the checks on what came back."""

import asyncio
from dataclasses import asdict, replace

from discussions.budgets import LimitReachedError
from discussions.formats import own_words
from discussions.formats.prompts import tokens_in
from discussions.formats.values import Checked, Kind
from discussions.running.briefing import Briefer, Briefing, TooSmallError
from discussions.running.database import in_database
from discussions.running.draft import Draft
from discussions.running.record import Record
from discussions.sources.citations import check_citations
from discussions.sources.tools import MAX_TOOL_CALLS, Toolbox
from settings_app.providers import pricing
from settings_app.providers.contract import (
    Message,
    ProviderError,
    Reply,
    Request,
    ToolCall,
    ToolResult,
    Usage,
)
from settings_app.providers.gateway import Gateway

# Token counts are estimates, so a prompt that a provider refuses is tried with less in it.
MOST_SHRINK = 64
IMAGE_TOKENS = 2_000
BUDGET_POLL_SECONDS = 0.5
# The output limit when a budget has no room for the usual one.
THRIFTY_ANSWER = 6_000
NO_MORE_TOOLS = "You have used all of your tool calls. Answer now from what you have."
NOT_OWN_WORDS = "The answer held no words of the councilor's own."


class Speech:
    def __init__(self, draft: Draft, briefer: Briefer, record: Record, gateway: Gateway) -> None:
        self._draft, self._briefer, self._record, self._gateway = draft, briefer, record, gateway
        self._task = draft.step.task

    async def give(self) -> None:
        """Fills in the draft's turn, or raises."""
        try:
            briefing, request, reply = await self._first_answer()
        except TooSmallError as error:
            self._draft.turn.data = {"skipped": str(error)}
            return
        checked = self._check(reply, briefing)
        if checked.misses and self._task.ask_again_on_miss:
            checked = await self._second_answer(briefing, request, reply, checked)
        if NOT_OWN_WORDS in checked.misses:
            raise ProviderError("empty", f"{NOT_OWN_WORDS} Retry the turn, or use another model.")
        turn = self._draft.turn
        turn.text = "\n\n".join([*(f"*{line}*" for line in self._task.preface), checked.text])
        turn.data = (
            {**checked.data, "misses": list(checked.misses)}
            if checked.misses
            else dict(checked.data)
        )
        for miss in checked.misses:
            self._draft.note(miss)
        await self._check_citations()

    async def _first_answer(self) -> tuple[Briefing, Request, Reply]:
        shrink = 1
        while True:
            briefing = await self._briefer.brief(self._draft, shrink)
            self._draft.turn.notes = list(filter(None, briefing.notes))
            try:
                return briefing, *await self._research(briefing)
            except ProviderError as error:
                if error.kind == "too_long" and shrink < MOST_SHRINK:
                    shrink *= 2
                # The gateway remembers a model that has no tools, so the next briefing has none.
                elif not (error.kind == "no_tools" and briefing.toolbox):
                    raise
                self._draft.restart(str(error))

    async def _second_answer(
        self, briefing: Briefing, request: Request, reply: Reply, first: Checked
    ) -> Checked:
        complaint = " ".join(first.misses)
        again = Message(
            "user", (f"{complaint} Write your whole answer again, as you were asked to.",)
        )
        said = Message("assistant", reply.message.parts)
        request = replace(request, messages=(*request.messages, said, again), may_call_tools=False)
        self._draft.restart(f"Asked again: {complaint}")
        try:
            second = self._check(await self._ask(briefing, request), briefing)
        except ProviderError as error:
            self._draft.note(f"A second asking failed: {error}")
            return first
        # Between two answers that both miss, the nearer one stands.
        return min(second, first, key=lambda c: (NOT_OWN_WORDS in c.misses, len(c.misses)))

    async def _research(self, briefing: Briefing) -> tuple[Request, Reply]:
        request, toolbox, calls = briefing.request, briefing.toolbox, 0
        while True:
            reply = await self._ask(briefing, request)
            self._show_searches(reply, toolbox)
            if not (toolbox and reply.message.tool_calls and request.may_call_tools):
                return request, reply
            self._draft.restart("")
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
        self._draft.used_tool(call.name, outcome.summary)
        if outcome.fetched:
            self._draft.fetched.append(outcome.fetched)
            self._record.sources.append(outcome.fetched)
        return outcome.text

    def _show_searches(self, reply: Reply, toolbox: Toolbox | None) -> None:
        for query in reply.web_queries:
            self._draft.used_tool("web_search", f"Searched the web for “{query}”")
        for result in reply.web_results:
            self._draft.used_tool("web_result", f"Found {result.title} {result.url}")
        if toolbox:
            toolbox.allow_links(result.url for result in reply.web_results)

    async def _ask(self, briefing: Briefing, request: Request) -> Reply:
        if self._draft.purse.is_limited(briefing.endpoint.name):
            try:
                await self._reserve(briefing, request)
            except LimitReachedError:
                request = replace(request, max_tokens=min(request.max_tokens, THRIFTY_ANSWER))
                await self._reserve(briefing, request)
        return await self._gateway.ask(briefing.endpoint, request, self._draft)

    async def _reserve(self, briefing: Briefing, request: Request) -> None:
        usage = _largest_usage(request)
        cost = await asyncio.to_thread(pricing.price, briefing.endpoint, request.model, usage)
        most = self._draft.purse.counted(replace(usage, cost=cost))
        while not await in_database(self._record.reserve, self._draft, most):  # noqa: ASYNC110
            await asyncio.sleep(BUDGET_POLL_SECONDS)

    def _check(self, reply: Reply, briefing: Briefing) -> Checked:
        text = reply.message.text.strip()
        if self._task.schema:
            return self._task.check(text)
        if self._draft.step.kind == Kind.SPEECH:
            text = self._own_words(text, briefing)
        if reply.truncated and briefing.small:
            text = own_words.whole_sentences(text)
        elif reply.truncated:
            self._draft.note("The answer reached the output limit and ends early.")
        return self._task.check(text) if text else Checked("", misses=(NOT_OWN_WORDS,))

    def _own_words(self, text: str, briefing: Briefing) -> str:
        text = own_words.without_own_label(text, self._draft.turn.name)
        names = [seat.name for seat in self._record.seats.values()]
        own = own_words.before_other_voices(text, names, bare_names_too=briefing.small)
        if own != text:
            self._draft.note("Lines that it wrote for another speaker were removed.")
        return own

    async def _check_citations(self) -> None:
        draft, sources = self._draft, list(self._record.sources)
        if sources and draft.step.kind in (Kind.SPEECH, Kind.CONCLUSION):
            said = [self._record.discussion.topic]
            said += [turn.uncited_text for turn in draft.transcript.turns.values()]
            citations = await asyncio.to_thread(check_citations, draft.turn.text, sources, said)
            draft.turn.citations = [asdict(citation) for citation in citations]


def _largest_usage(request: Request) -> Usage:
    prompt = tokens_in(request.system) + sum(
        tokens_in(message.text + "".join(result.text for result in message.tool_results))
        + IMAGE_TOKENS * len(message.images)
        for message in request.messages
    )
    return Usage(input=prompt, cache_write=prompt, output=request.max_tokens)
