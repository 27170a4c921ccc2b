"""Following a discussion as server-sent events."""

import time
from collections.abc import AsyncIterator
from contextlib import aclosing

from asgiref.sync import SyncToAsync
from django.db import close_old_connections
from django.http import StreamingHttpResponse
from ninja import Router

from councilsite.api.access import Call, find_discussion
from councilsite.api.errors import problems
from councilsite.api.following import follow
from councilsite.api.sse import DetailedWriter, EventWriter, event
from councilsite.errors import RefusedError
from discussions.live.hub import hub

router = Router(tags=["Discussions"])

MEDIA_TYPE = "text/event-stream"
# Well inside the minute of silence after which proxies drop a connection.
KEEP_ALIVE_SECONDS = 15
NAMES = ["status", "turn_started", "text", "tool_used", "waiting", "turn_ended", "end", "error"]
EVENT = {
    "type": "object",
    "required": ["event", "data"],
    "properties": {
        "event": {"enum": NAMES},
        "id": {"type": "string"},
        "data": {"type": "string", "contentMediaType": "application/json"},
    },
}


@router.get(
    "/{id}/events",
    response={200: None, **problems(403, 404)},
    openapi_extra={"responses": {200: {"content": {MEDIA_TYPE: {"schema": EVENT}}}}},
)
def stream_events(request: Call, id: str, detail: bool = False) -> StreamingHttpResponse:
    """Server-sent events: all that has been said, and then the rest as it comes.

    `turn_started` empties a turn's text, `text` adds to it, and `turn_ended` has its final
    `content`. `status` tells of the discussion. The last event is `end`, or else `error`.

    With `detail`, a turn's events carry its `entry` of the export, `tool_used` and `waiting` come
    too, and `Last-Event-ID` leaves out the turns that had ended.
    """
    discussion = find_discussion(request, id)
    last_id = request.headers.get("Last-Event-ID", "")
    writer = DetailedWriter(last_id, hub.waits) if detail else EventWriter()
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
    """Yields something each frame, if only an empty string."""
    async with aclosing(follow(token, discussion_id)) as frames:
        async for discussion, turns in frames:
            if discussion.is_active:
                yield writer.status(discussion.status) + writer.turns(turns)
            else:
                reason = discussion.stop_reason or None
                yield writer.turns(turns) + event(
                    "end", status=discussion.status, stopReason=reason
                )


def _give_back_thread() -> None:
    """Ends the thread that Django keeps for each request until its response is closed.

    asgiref has no public way to do this, so a test pins it.
    """
    request = SyncToAsync.thread_sensitive_context.get(None)
    if request and (executor := SyncToAsync.context_to_thread_executor.pop(request, None)):
        executor.shutdown(wait=False)
