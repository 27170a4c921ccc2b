"""One try at one call: watches the stream, cleans its text and accounts for it."""

import asyncio
import math
import time
from collections.abc import Callable, Iterable
from contextlib import aclosing
from dataclasses import replace

from councillib.providers import sizes
from councillib.providers.contract import (
    Endpoint,
    Listener,
    Message,
    Provider,
    ProviderError,
    Reply,
    Request,
    TextDelta,
    Usage,
    WebResult,
)
from councillib.providers.defaults import BYTES_PER_TOKEN, MOST_SEARCHES
from councillib.providers.policy import Policy
from councillib.providers.pricing import price
from councillib.providers.reasoning import ReasoningFilter
from councillib.text import printable

# What an answer's length is measured with, to see whether it has passed its output limit.
ANSWER_BYTES_PER_TOKEN = 4
# That measure is too rough for a short limit, so no stream is cut before this many tokens.
LEAST_CUT = 1_000
# Google cannot be held to a number of searches, and bills each query of one.
GOOGLE_QUERIES = 4 * MOST_SEARCHES
# An answer that breaks off has no final count. Each second may have hidden this much thinking.
UNSEEN_TOKENS_A_SECOND = 100
# And this much more may have been on its way.
TOKENS_IN_FLIGHT = 400
# A count beyond this, or below zero, is a server's way of saying that it does not know.
MOST_TOKENS = 100_000_000
MOST_DOLLARS = 10_000
# Moving a timer for every chunk costs more than parsing the chunk, so it is given this much slack.
TIMER_SLACK = 0.05
SPENT_ON_THINKING = "it spent its output limit on thinking"


class Attempt:
    def __init__(
        self, endpoint: Endpoint, request: Request, listener: Listener, policy: Policy
    ) -> None:
        self._endpoint, self._request = endpoint, request
        self._listener, self._policy = listener, policy
        self._filter = ReasoningFilter()
        self._usage = Usage(cost=None)
        self._bytes, self._seconds = 0, 0.0
        self._longest = max(request.max_tokens, LEAST_CUT)
        self._reply: Reply | None = None
        self._alive = self._overran = False
        # The model has read the prompt: it has written something, or counted it.
        self.begun = False
        self.billed = False

    def largest_usage(self) -> Usage:
        """Returns the most that it can use and cost, with none of its prompt found in a cache."""
        request = self._request
        searches = MOST_SEARCHES if request.may_search else 0
        prompt = sizes.input_tokens(request, searches)
        if searches and self._endpoint.protocol == "google":
            prompt, searches = sizes.input_tokens(request), GOOGLE_QUERIES
        most = Usage(prompt, self._longest, cache_write=prompt, web_searches=searches)
        return replace(most, cost=price(self._endpoint, self._request.model, most))

    async def run(self, provider: Provider, on_begun: Callable[[], None]) -> Reply:
        self.billed, started = True, time.monotonic()
        try:
            async with asyncio.timeout(self._policy.deadline(self._endpoint)) as deadline:
                await self._follow(provider, on_begun)
        except TimeoutError:
            raise ProviderError("overdue" if deadline.expired() else "stalled", "") from None
        except ProviderError as error:
            # A refusal is free, even after a status of 200, until the model has begun.
            self.billed = self.begun or (self._alive and not error.refused)
            if self._alive and error.kind == "unreachable":
                raise ProviderError("cut", "the connection was lost") from None
            raise
        finally:
            self._seconds = time.monotonic() - started
        if not self._alive:
            self.billed = False
            raise ProviderError("unreachable", "what answered there was not a model")
        if self._reply is None:
            raise ProviderError("cut", "the stream ended before the answer did")
        return self._cleaned(self._reply)

    def usage(self) -> Usage:
        """Returns what it used and cost, erring high on counts that the provider never sent."""
        usage = _believable(self._usage)
        if self._request.may_search and (self._reply is None or self._overran):
            usage = self._with_unreported_searches(usage)
        if not usage.input:
            usage = replace(usage, input=sizes.input_tokens(self._request))
        if self._reply is None or not usage.output:
            hidden = math.ceil(self._seconds) * UNSEEN_TOKENS_A_SECOND
            unseen = 0 if self._reply else hidden + TOKENS_IN_FLIGHT
            heard = min(math.ceil(self._bytes / BYTES_PER_TOKEN) + unseen, self._longest)
            usage = replace(usage, output=max(usage.output, heard))
        if self._endpoint.protocol == "compatible":
            return usage
        return replace(usage, cost=price(self._endpoint, self._request.model, usage))

    def _with_unreported_searches(self, usage: Usage) -> Usage:
        """Adds what the searches of an answer that broke off would have been reported as."""
        if self._endpoint.protocol == "google":
            return replace(usage, web_searches=usage.web_searches or MOST_SEARCHES)
        read = sizes.input_tokens(self._request, usage.web_searches) if usage.web_searches else 0
        return replace(usage, input=max(usage.input, read))

    async def _follow(self, provider: Provider, on_begun: Callable[[], None]) -> None:
        clock = asyncio.get_running_loop().time
        idle, renew_at = self._policy.silence(self._endpoint, begun=True), 0.0
        async with (
            asyncio.timeout(self._policy.silence(self._endpoint, begun=False)) as timer,
            aclosing(provider.stream(self._request)) as events,
        ):
            async for event in events:
                self._alive = True
                if not self.begun and event != TextDelta(""):
                    self.begun = True
                    on_begun()
                if idle and clock() >= renew_at:
                    renew_at = clock() + idle * TIMER_SLACK
                    timer.reschedule(renew_at + idle)
                if isinstance(event, TextDelta):
                    if not self._hear(event):
                        self._reply = Reply(Message("assistant"), self._usage, truncated=True)
                        self._usage = replace(self._usage, output=self._longest)
                        self._overran = True
                        return
                elif isinstance(event, Usage):
                    self._usage = event
                else:
                    self._reply, self._usage = event, event.usage

    def _hear(self, delta: TextDelta) -> bool:
        """Passes on as much as the output limit allows. False once a server has overrun it."""
        text = printable(delta.text)
        data = delta.text.encode(errors="ignore")
        room = self._longest * ANSWER_BYTES_PER_TOKEN - self._bytes - delta.hidden
        self._bytes += len(data) + delta.hidden
        if len(data) > room:
            text = printable(data[: max(room, 0)].decode(errors="ignore"))
        self._tell(self._filter.feed(text))
        return len(data) <= room

    def _tell(self, text: str) -> None:
        if text:
            self._listener.text(text)

    def _cleaned(self, reply: Reply) -> Reply:
        self._tell(self._filter.finish(truncated=reply.truncated))
        text = self._filter.answer
        goes_on = reply.paused or bool(reply.message.tool_calls and self._request.may_call_tools)
        if not text and not goes_on:
            raise ProviderError("empty", SPENT_ON_THINKING if reply.truncated else "")
        native = reply.message.native if goes_on else None
        return replace(
            reply,
            message=replace(reply.message, parts=(text,) if text else (), native=native),
            web_queries=tuple(map(printable, reply.web_queries)),
            web_results=merged(reply.web_results),
            search_suggestions=printable(reply.search_suggestions),
        )


def merged(results: Iterable[WebResult]) -> tuple[WebResult, ...]:
    """Returns one printable result for each page, with all that was quoted from it."""
    pages: dict[str, WebResult] = {}
    for found in results:
        known = pages.get(found.url) or replace(found, url=printable(found.url), title="", text="")
        text = printable(found.text)
        text = known.text if text in known.text else f"{known.text}\n\n{text}".strip()
        pages[found.url] = replace(known, title=known.title or printable(found.title), text=text)
    return tuple(pages.values())


def _believable(usage: Usage) -> Usage:
    """Drops any figure that cannot be true, so that it is estimated like a missing one."""
    counts = {
        name: value if isinstance(value, int) and 0 <= value <= MOST_TOKENS else 0
        for name, value in vars(usage).items()
        if name != "cost"
    }
    cost = usage.cost
    is_price = cost is not None and cost.is_finite() and 0 <= cost <= MOST_DOLLARS
    return Usage(**counts, cost=cost if is_price else None)
