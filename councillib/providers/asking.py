"""What every caller does about a prompt that is too long, or an answer that will not do."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TypeVar

from councillib.providers.contract import Message, ProviderError, Reply, Request

# Token counts are estimates, so a prompt that a provider refuses is tried with less in it.
MOST_SHRINK = 64
T = TypeVar("T")


async def shrinking(ask: Callable[[int], Awaitable[T]]) -> T:
    """Calls `ask` with a number to divide its room by, which doubles while it is too long."""
    shrink = 1
    while True:
        try:
            return await ask(shrink)
        except ProviderError as error:
            if error.kind != "too_long" or shrink >= MOST_SHRINK:
                raise
        shrink *= 2


def asked_again(request: Request, reply: Reply, complaint: str) -> Request:
    """Returns the request with the answer that it got, and what was wrong with that."""
    return asked_more(
        request, reply, f"{complaint} Write your whole answer again, as you were asked to."
    )


def asked_more(request: Request, reply: Reply, words: str) -> Request:
    said, more = Message("assistant", reply.message.parts), Message("user", (words,))
    return replace(request, messages=(*request.messages, said, more), may_call_tools=False)
