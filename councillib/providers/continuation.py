"""Carries on an answer that the provider paused, as Anthropic does in a long search."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from councillib.providers.attempt import merged
from councillib.providers.contract import Listener, ProviderError, Reply, Request, Usage

# Each is a call of its own, which may search again.
MOST_CONTINUATIONS = 2


async def continued(
    ask: Callable[[Request, Listener], Awaitable[Reply]], request: Request, listener: Listener
) -> Reply:
    """Asks, and sends a paused answer back until it ends. Returns its pieces as one reply."""
    reply = await ask(request, listener)
    for _ in range(MOST_CONTINUATIONS):
        if reply.paused:
            resumed = replace(request, messages=(*request.messages, reply.message))
            reply = _joined(reply, await ask(resumed, _Resumed(listener, reply.message.text)))
    if reply.paused and not reply.message.text:
        raise ProviderError(
            "empty", f"{request.model} kept searching and never answered. Ask a narrower question."
        )
    return replace(reply, truncated=True, paused=False) if reply.paused else reply


def _joined(first: Reply, second: Reply) -> Reply:
    parts = first.message.parts + second.message.parts
    native = second.message.native and first.message.native + second.message.native
    return replace(
        second,
        message=replace(second.message, parts=parts, native=native),
        usage=first.usage + second.usage,
        web_queries=first.web_queries + second.web_queries,
        web_results=merged(first.web_results + second.web_results),
    )


class _Resumed(Listener):
    """Keeps the text from before the pause when a later attempt starts again."""

    def __init__(self, listener: Listener, earlier: str) -> None:
        self._listener, self._earlier = listener, earlier and f"{earlier}\n\n"

    def text(self, text: str) -> None:
        self._listener.text(text)

    def restart(self, reason: str) -> None:
        self._listener.restart(reason)
        self._listener.text(self._earlier)

    def waiting(self, reason: str, seconds: float) -> None:
        self._listener.waiting(reason, seconds)

    def spent(self, usage: Usage) -> None:
        self._listener.spent(usage)
