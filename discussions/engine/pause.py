"""The pause in which a run waits for the owner's reply to the chair's questions."""

import asyncio
import time
from typing import Any

from councillib.db import persistently
from discussions.engine.leases import Lease
from discussions.replies import PATIENCE_SECONDS

LONGEST_PAUSE_SECONDS = 900
POLL_SECONDS = 0.2


async def wait_for_reply(lease: Lease) -> dict[str, Any]:
    """Returns the reply once it is done, or once nobody is answering."""
    began = stirred = time.monotonic()
    seen = None
    while True:
        reply = await persistently(_read, lease)
        now = time.monotonic()
        if reply != seen:
            seen, stirred = reply, now
        if reply.get("done") or now > min(
            stirred + PATIENCE_SECONDS, began + LONGEST_PAUSE_SECONDS
        ):
            return await persistently(_close, lease)
        await asyncio.sleep(POLL_SECONDS)


def _read(lease: Lease) -> dict[str, Any]:
    return lease.row.values_list("reply", flat=True).first() or {}


def _close(lease: Lease) -> dict[str, Any]:
    """Takes the reply under the row's lock, so that a later one is refused and not lost."""
    with lease.writing():
        reply = _read(lease)
        lease.row.update(reply=reply | {"done": True})
    return {key: reply[key] for key in ("answers", "options") if key in reply}
