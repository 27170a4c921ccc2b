"""One try at one call: watches the stream, cleans its text and accounts for it."""

import asyncio
import math
import time
from contextlib import aclosing
from dataclasses import replace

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
from councillib.providers.defaults import BYTES_PER_TOKEN
from councillib.providers.policy import Policy
from councillib.providers.pricing import price
from councillib.providers.reasoning import ReasoningFilter
from councillib.text import printable

# What an answer's length is measured with, to see whether it has passed its output limit.
ANSWER_BYTES_PER_TOKEN = 4
# That measure is too rough for a short limit, so no stream is cut before this many tokens.
LEAST_CUT = 1_000
IMAGE_TOKENS = 2_000
# An answer that breaks off has no final count. Each second may have hidden this much thinking.
UNSEEN_TOKENS_A_SECOND = 100
# A count beyond this, or below zero, is a server's way of saying that it does not know.
MOST_TOKENS = 100_000_000
MOST_DOLLARS = 10_000
# Moving a timer for every chunk costs more than parsing the chunk, so it is given this much slack.
TIMER_SLACK = 0.05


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
        self.person, self.model = request.person, request.model
        self.begun = False
        self.billed = False

    def largest_usage(self) -> Usage:
        """Returns the most that it can use and cost, with none of its prompt found in a cache."""
        prompt = self._prompt_tokens()
        most = Usage(input=prompt, cache_write=prompt, output=self._longest)
        return replace(most, cost=price(self._endpoint, self._request.model, most))

    async def run(self, provider: Provider) -> Reply:
        self.billed, started = True, time.monotonic()
        try:
            async with asyncio.timeout(self._policy.deadline(self._endpoint)) as deadline:
                await self._follow(provider)
        except TimeoutError:
            raise ProviderError("overdue" if deadline.expired() else "stalled", "") from None
        except ProviderError as error:
            self.billed = self.begun
            if self.begun and error.kind == "unreachable":
                raise ProviderError("cut", "the connection was lost") from None
            raise
        finally:
            self._seconds = time.monotonic() - started
        if not self.begun:
            self.billed = False
            raise ProviderError("unreachable", "what answered there was not a model")
        if self._reply is None:
            raise ProviderError("cut", "the stream ended before the answer did")
        return self._cleaned(self._reply)

    def usage(self) -> Usage:
        """Returns what it used and cost, erring high on counts that the provider never sent."""
        usage = _believable(self._usage)
        if not usage.input:
            usage = replace(usage, input=self._prompt_tokens())
        if self._reply is None or not usage.output:
            unseen = 0 if self._reply else math.ceil(self._seconds) * UNSEEN_TOKENS_A_SECOND
            heard = min(math.ceil(self._bytes / BYTES_PER_TOKEN) + unseen, self._longest)
            usage = replace(usage, output=max(usage.output, heard))
        if self._endpoint.protocol == "compatible":
            return usage
        return replace(usage, cost=price(self._endpoint, self._request.model, usage))

    def _prompt_tokens(self) -> int:
        request = self._request
        text = request.whole_text + str(request.tools or "") + str(request.json_schema or "")
        images = sum(len(message.images) for message in request.messages)
        return len(text.encode()) // BYTES_PER_TOKEN + 1 + images * IMAGE_TOKENS

    async def _follow(self, provider: Provider) -> None:
        clock = asyncio.get_running_loop().time
        idle, renew_at = self._policy.silence(self._endpoint, begun=True), 0.0
        async with (
            asyncio.timeout(self._policy.silence(self._endpoint, begun=False)) as timer,
            aclosing(provider.stream(self._request)) as events,
        ):
            async for event in events:
                self.begun = True
                if idle and clock() >= renew_at:
                    renew_at = clock() + idle * TIMER_SLACK
                    timer.reschedule(renew_at + idle)
                if isinstance(event, TextDelta):
                    if not self._hear(event.text):
                        self._reply = Reply(Message("assistant"), self._usage, truncated=True)
                        self._usage = replace(self._usage, output=self._longest)
                        return
                elif isinstance(event, Usage):
                    self._usage = event
                else:
                    self._reply, self._usage = event, event.usage

    def _hear(self, text: str) -> bool:
        """Passes on as much as the output limit allows. False once a server has overrun it."""
        data, room = (
            text.encode(errors="ignore"),
            self._longest * ANSWER_BYTES_PER_TOKEN - self._bytes,
        )
        self._bytes += len(data)
        if len(data) > room:
            text = data[:room].decode(errors="ignore")
        self._tell(self._filter.feed(printable(text)))
        return len(data) <= room

    def _tell(self, text: str) -> None:
        if text:
            self._listener.text(text)

    def _cleaned(self, reply: Reply) -> Reply:
        self._tell(self._filter.finish(truncated=reply.truncated))
        text = self._filter.answer
        if not text and not (reply.message.tool_calls and self._request.may_call_tools):
            reason = "it spent its output limit on thinking" if reply.truncated else ""
            raise ProviderError("empty", reason)
        found = (WebResult(printable(r.url), printable(r.title)) for r in reply.web_results)
        return replace(
            reply,
            message=replace(reply.message, parts=(text,) if text else ()),
            web_queries=tuple(map(printable, reply.web_queries)),
            web_results=tuple({result.url: result for result in found}.values()),
        )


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
