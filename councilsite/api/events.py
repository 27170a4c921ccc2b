"""Following a discussion as server-sent events."""

import asyncio
import time
from collections.abc import AsyncIterator, Mapping

from asgiref.sync import SyncToAsync
from django.db import close_old_connections
from django.http import StreamingHttpResponse
from ninja import Router

from councilsite.accounts.tokens import user_for_token
from councilsite.api.access import Call, find_discussion
from councilsite.api.errors import RefusedError, problems
from councilsite.api.listeners import Listener, listeners, read, seconds_until_after, tick
from councilsite.api.sse import EventWriter, Stage, event
from discussions import access
from discussions.errors import BlindError, NotFoundError
from discussions.formats.values import TurnStatus
from discussions.live.hub import hub
from discussions.live.room import FRAME_SECONDS
from discussions.models import Discussion, Turn

router = Router(tags=["Discussions"])

MEDIA_TYPE = "text/event-stream"
# Well inside the minute of silence after which proxies drop a connection.
KEEP_ALIVE_SECONDS = 15
EVENT = {
    "type": "object",
    "required": ["event", "data"],
    "properties": {
        "event": {"enum": ["status", "turn_started", "text", "turn_ended", "end", "error"]},
        "data": {"type": "string", "contentMediaType": "application/json"},
    },
}


@router.get(
    "/{id}/events",
    response={200: None, **problems(403, 404)},
    openapi_extra={"responses": {200: {"content": {MEDIA_TYPE: {"schema": EVENT}}}}},
)
def stream_events(request: Call, id: str) -> StreamingHttpResponse:
    """Server-sent events: all that has been said, and then the rest as it comes.

    `turn_started` empties a turn's text, `text` adds to it, and `turn_ended` has its final
    `content`. `status` tells of the discussion. The last event is `end`, or else `error`.
    """
    discussion = find_discussion(request, id)
    writer = EventWriter(dict(discussion.seats.values_list("pk", "councilor_id")))
    close_old_connections()
    return StreamingHttpResponse(
        _kept_alive(_news(request.token, discussion.pk, writer)),
        content_type=f"{MEDIA_TYPE}; charset=utf-8",
        headers={"X-Accel-Buffering": "no"},
    )


async def _kept_alive(news: AsyncIterator[str]) -> AsyncIterator[str]:
    _give_back_thread()
    last_sent = time.monotonic()
    try:
        async for events in news:
            if events or time.monotonic() - last_sent > KEEP_ALIVE_SECONDS:
                last_sent = time.monotonic()
                yield events or ": still here\n\n"
    except RefusedError as error:
        yield event("error", code=error.code, detail=str(error))


async def _news(token: str, discussion_id: str, writer: EventWriter) -> AsyncIterator[str]:
    """Yields something each frame, if only an empty string.

    A run in this process is followed in memory, and any other by its checkpoints.
    """
    listener = Listener(token, discussion_id)
    with listeners.counting(listener), hub.listening(discussion_id) as alarm:
        while True:
            run = hub.runs.get(discussion_id)
            discussion, rows = await read(_read, token, discussion_id, writer.stages)
            if not discussion.is_active:
                yield writer.turns(rows.values())
                reason = discussion.stop_reason or None
                yield event("end", status=discussion.status, stopReason=reason)
                return
            # A run may have ended, or begun, while the rows were on their way. It is ahead of them.
            run, checked = hub.runs.get(discussion_id, run), tick()
            turns = rows | dict(run or {})
            yield writer.status(discussion.status) + writer.turns(turns.values())
            while True:
                await alarm.wait(seconds_until_after(checked))
                if hub.runs.get(discussion_id) is not run:
                    break
                next_frame = time.monotonic() + FRAME_SECONDS
                yield writer.turns(run.values()) if run else ""
                if checked != (checked := tick()) and (
                    not run or await listeners.has_changed(listener)
                ):
                    break
                await asyncio.sleep(next_frame - time.monotonic())


def _read(
    token: str, discussion_id: str, told: Mapping[int, Stage]
) -> tuple[Discussion, dict[int, Turn]]:
    """Returns the discussion as the token may see it now, and the turns that may have news."""
    user = user_for_token(token)
    if user is None:
        raise RefusedError(401, "unauthorized", "The token has been revoked. Make a new one.")
    try:
        discussion = access.find(user, discussion_id)
    except NotFoundError as error:
        detail = "The discussion has been deleted, or is no longer shared with you."
        raise RefusedError(404, "not_found", detail) from error
    except BlindError as error:
        raise RefusedError(403, "blind", str(error)) from error
    discussion.stop_reason = access.reason_for(user, discussion, discussion.stop_reason)
    stages = discussion.turns.values_list("pk", "started_at", "status")
    changed = [
        pk
        for pk, started_at, status in stages
        if status == TurnStatus.RUNNING or told.get(pk) != (started_at, status)
    ]
    return discussion, discussion.turns.in_bulk(changed)


def _give_back_thread() -> None:
    """Ends the thread that Django keeps for each request until its response is closed.

    asgiref has no public way to do this, so a test pins it.
    """
    request = SyncToAsync.thread_sensitive_context.get(None)
    if request and (executor := SyncToAsync.context_to_thread_executor.pop(request, None)):
        executor.shutdown(wait=False)
