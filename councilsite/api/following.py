"""Follows a discussion for a token, with no thread or database connection of its own."""

import time
from collections.abc import AsyncGenerator, Collection, Mapping

from councilsite.accounts.tokens import user_for_token
from councilsite.api.listeners import Listener, listeners, read, seconds_until_after, tick
from councilsite.errors import RefusedError
from discussions import access
from discussions.errors import BlindError, NotFoundError
from discussions.formats.values import TurnStatus
from discussions.live.hub import hub
from discussions.live.room import FRAME_SECONDS
from discussions.models import Discussion, Turn

Frame = tuple[Discussion, Collection[Turn]]


async def follow(token: str, discussion_id: str) -> AsyncGenerator[Frame, None]:
    """Yields the discussion and all its turns, at least once a second and last when it has ended.

    A run in this process is followed in memory, and any other by its checkpoints.
    """
    listener = Listener(token, discussion_id)
    rows: dict[int, Turn] = {}
    with (
        listeners.counting(listener),
        hub.listening(discussion_id) as alarm,
        hub.listening(discussion_id, to_events=False) as ending,
    ):
        while True:
            run = hub.runs.get(discussion_id)
            discussion, rows = await read(_read, token, discussion_id, rows)
            if not discussion.is_active:
                yield discussion, rows.values()
                return
            # A run may have ended, or begun, while the rows were on their way. It is ahead of them.
            run, checked = hub.runs.get(discussion_id, run), tick()
            yield discussion, (rows | (run or {})).values()
            while True:
                await alarm.wait(seconds_until_after(checked))
                if hub.runs.get(discussion_id) is not run:
                    break
                next_frame = time.monotonic() + FRAME_SECONDS
                yield discussion, (rows | (run or {})).values()
                if checked != (checked := tick()) and (
                    not run or await listeners.has_changed(listener)
                ):
                    break
                await ending.wait(next_frame - time.monotonic())


def _read(
    token: str, discussion_id: str, known: Mapping[int, Turn]
) -> tuple[Discussion, dict[int, Turn]]:
    """Returns the discussion as the token may see it now. It reads only turns that have news."""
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
    stages = {pk: (turn.started_at, turn.status) for pk, turn in known.items()}
    changed = [
        pk
        for pk, started_at, status in discussion.turns.values_list("pk", "started_at", "status")
        if status == TurnStatus.RUNNING or stages.get(pk) != (started_at, status)
    ]
    return discussion, {**known, **discussion.turns.select_related("seat").in_bulk(changed)}
