"""Watches a discussion that another process runs, and reports its progress."""

import time
from typing import Any

from django.contrib.auth.models import User
from mcp.server.mcpserver import Context

from councilsite.mcp.host import Host
from discussions import access
from discussions.formats.values import TurnStatus
from discussions.transcript.phrases import counted

# Some clients extend their time limit for as long as progress is reported.
LONGEST_SILENCE_SECONDS = 5


async def wait(host: Host, context: Context[Any, Any], ref: str, deadline: float) -> str:
    """Returns its id once it has ended, or at the `time.monotonic` deadline."""
    reports, said, said_at = 0, "", 0.0
    while True:
        # From here on `last` means this one, whatever else is started meanwhile.
        ref, news = await host.actor(_look, ref)
        now = time.monotonic()
        if news and (news != said or now - said_at >= LONGEST_SILENCE_SECONDS):
            reports, said, said_at = reports + 1, news, now
            await context.report_progress(reports, message=news)
        if not news or now >= deadline:
            return ref
        await host.pause(ref)


def _look(user: User | None, ref: str) -> tuple[str, str]:
    """Returns its id, and what is going on unless it has ended."""
    discussion = access.find(user, ref)
    if not discussion.is_active:
        return discussion.pk, ""
    turns = list(discussion.turns.values_list("name", "status"))
    finished = sum(status == TurnStatus.COMPLETE for _, status in turns)
    speakers = dict.fromkeys(name for name, status in turns if status == TurnStatus.RUNNING)
    doing = f"speaking: {', '.join(speakers)}" if speakers else discussion.status
    return (
        discussion.pk,
        f"Discussion {discussion.pk}: {counted(finished, 'turn')} finished; {doing}",
    )
