"""One request for a completion, from its start until it is answered or its client has gone."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import aclosing, suppress
from typing import Any

from django.db import Error as DatabaseError

from councilsite.api.chat import attendance
from councilsite.api.chat.answer import answer
from councilsite.api.chat.errors import NO_CONCLUSION
from councilsite.api.chat.models import ChatRequest
from councilsite.api.chat.replies import Reply, StreamedReply
from councilsite.api.chat.request import Request, read
from councilsite.api.following import follow
from councilsite.callers import Caller, on_a_thread
from councilsite.errors import RefusedError
from discussions.models.discussion import LEASE
from discussions.start.prepare import Prepared

State = ChatRequest.State

RENEW_SECONDS = LEASE.total_seconds() / 3
# How long a run outlives each attempt, so that the next finds no call cut short. OpenAI's SDKs
# pause for up to 0.5, 1, 2, 4 and then 8 seconds. Daphne gives a request 10 to end.
GRACE_SECONDS: Sequence[float] = (2, 2, 3, 5, 9)


class ClientGoneError(Exception):
    pass


class Waiting:
    """This process's open requests, which are all renewed in one write."""

    def __init__(self) -> None:
        self.ids: set[int] = set()
        self._renewed = 0.0

    async def renew_if_due(self) -> None:
        if time.monotonic() - self._renewed > RENEW_SECONDS:
            self._renewed = time.monotonic()
            with suppress(DatabaseError):
                await on_a_thread(attendance.renew, list(self.ids))


_waiting = Waiting()


async def complete(caller: Caller, body: bytes, gone: asyncio.Future[Any], send: Any) -> None:
    """`gone` is done once the client has disconnected."""
    request, row = await on_a_thread(_attend, caller, body, gone)
    reply = (StreamedReply if request.parameters.stream else Reply)(
        send, request, row.discussion_id
    )
    state = State.LEFT
    try:
        await _unless_gone(asyncio.create_task(_wait(caller, row, reply)), gone)
        concluded = await on_a_thread(answer, caller.token, row.discussion_id)
        state = await _hand_over(row, gone)
        await reply.finish(concluded)
    except ClientGoneError:
        pass
    except Exception as error:
        if isinstance(error, RefusedError) and error.status == NO_CONCLUSION:
            state = await _hand_over(row, gone)
        await reply.fail(error)
    if state == State.LEFT:
        await _leave(row, _attempt(caller) or 0)


async def _leave(row: ChatRequest, attempt: int) -> None:
    try:
        await on_a_thread(attendance.mark, row, State.LEFT)
        await asyncio.sleep(GRACE_SECONDS[min(attempt, len(GRACE_SECONDS) - 1)])
    finally:
        # Even if the server is stopping, or its next start would finish the run for nobody.
        await on_a_thread(attendance.stop_if_deserted, row.discussion_id)


def _attempt(caller: Caller) -> int | None:
    """Returns how many attempts came before this one, which OpenAI's SDKs say."""
    count = caller.headers.get("X-Stainless-Retry-Count", "")
    return int(count[:9]) if count.isdecimal() else None


def _attend(caller: Caller, body: bytes, gone: asyncio.Future[Any]) -> tuple[Request, ChatRequest]:
    key = caller.headers.get("Idempotency-Key", "")
    attempt = _attempt(caller)
    is_retry = True if key else None if attempt is None else attempt > 0
    request = read(body, key)

    def prepare() -> Prepared:
        prepared = request.prepare(caller.user)
        if gone.done():
            raise ClientGoneError
        return prepared

    return request, attendance.attend(caller.user, request.digest, is_retry, prepare)


async def _wait(caller: Caller, row: ChatRequest, reply: Reply) -> None:
    _waiting.ids.add(row.pk)
    try:
        async with aclosing(follow(caller.token, row.discussion_id)) as frames:
            async for frame in frames:
                await reply.hear(frame)
                if frame[0].is_active:
                    await _waiting.renew_if_due()
    finally:
        _waiting.ids.remove(row.pk)


async def _unless_gone(work: asyncio.Task[None], gone: asyncio.Future[Any]) -> None:
    try:
        await asyncio.wait([work, gone], return_when=asyncio.FIRST_COMPLETED)
    finally:
        work.cancel()
        await asyncio.wait([work])
    if work.cancelled():
        raise ClientGoneError
    work.result()


async def _hand_over(row: ChatRequest, gone: asyncio.Future[Any]) -> ChatRequest.State:
    """Notes the answer before it is sent, since the client may ask again the moment it has it."""
    if gone.done():
        return State.LEFT
    await on_a_thread(attendance.mark, row, State.ANSWERED)
    return State.LEFT if gone.done() else State.ANSWERED
