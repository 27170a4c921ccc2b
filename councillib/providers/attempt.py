"""One try at one call: watches the stream, cleans its text and accounts for it."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import replace

from councillib.providers.contract import (
    Endpoint,
    Listener,
    Provider,
    ProviderError,
    Reply,
    Request,
    TextDelta,
    Usage,
    WebResult,
)
from councillib.providers.policy import Policy
from councillib.providers.pricing import price
from councillib.providers.reasoning import ReasoningFilter
from councillib.text import printable

CHARACTERS_PER_TOKEN = 4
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
        self._characters = 0
        self._reply: Reply | None = None
        self.person = request.person
        self.begun = False
        self.billed = False

    async def run(self, provider: Provider, on_begun: Callable[[], object]) -> Reply:
        self.billed = True
        try:
            await self._follow(provider, on_begun)
        except TimeoutError:
            raise ProviderError("stalled", "") from None
        except ProviderError as error:
            self.billed = self.begun
            if self.begun and error.kind == "unreachable":
                raise ProviderError("cut", "the connection was lost") from None
            raise
        if not self.begun:
            self.billed = False
            raise ProviderError("unreachable", "what answered there was not a model")
        if self._reply is None:
            raise ProviderError("cut", "the stream ended before the answer did")
        return self._cleaned(self._reply)

    def usage(self) -> Usage:
        """Priced, with estimates for the counts that the provider never got to send."""
        usage, request = self._usage, self._request
        if not usage.input:
            usage = replace(usage, input=len(request.whole_text) // CHARACTERS_PER_TOKEN)
        if self._reply is None or not usage.output:
            heard = self._characters // CHARACTERS_PER_TOKEN
            usage = replace(usage, output=max(usage.output, heard))
        if self._endpoint.protocol == "compatible":
            return usage
        return replace(usage, cost=price(self._endpoint, request.model, usage))

    async def _follow(self, provider: Provider, on_begun: Callable[[], object]) -> None:
        clock = asyncio.get_running_loop().time
        idle, renew_at = self._policy.silence(self._endpoint, begun=True), 0.0
        async with (
            asyncio.timeout(self._policy.silence(self._endpoint, begun=False)) as timer,
            aclosing(provider.stream(self._request)) as events,
        ):
            async for event in events:
                if not self.begun:
                    self.begun = True
                    on_begun()
                if idle and clock() >= renew_at:
                    renew_at = clock() + idle * TIMER_SLACK
                    timer.reschedule(renew_at + idle)
                if isinstance(event, TextDelta):
                    self._characters += len(event.text)
                    self._tell(self._filter.feed(printable(event.text)))
                elif isinstance(event, Usage):
                    self._usage = event
                else:
                    self._reply, self._usage = event, event.usage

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
