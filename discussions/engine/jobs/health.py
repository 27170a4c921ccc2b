"""Whether this process can run anything, for `/healthz`, and how promptly, for `/metrics`."""

import asyncio
import shutil
import time
from collections import deque

from django.conf import settings

# Longer than a rebuild of the job store, or a wait for a locked database.
SILENT_SECONDS = 30
# Longer than the pause between two attempts at a job.
UNWRITABLE_SECONDS = 5
LEAST_FREE_BYTES = 1_000_000
# About a minute of them, so that a stall between two scrapes is seen.
PROBE_SECONDS, PROBES_KEPT = 0.25, 240


class Health:
    def __init__(self) -> None:
        self._problem, self._reported_at = "", 0.0
        self._unwritable_until = 0.0
        self.loop_lag = 0.0

    async def watch_loop(self) -> None:
        """Keeps `loop_lag` at the longest that the event loop has lately made a timer wait."""
        lags = deque[float](maxlen=PROBES_KEPT)
        while True:
            due = time.monotonic() + PROBE_SECONDS
            await asyncio.sleep(PROBE_SECONDS)
            lags.append(max(time.monotonic() - due, 0))
            self.loop_lag = max(lags)

    def report(self, problem: str = "") -> bool:
        """Records the engine's state after a sweep, and says whether it has changed."""
        before, self._problem, self._reported_at = self._problem, problem, time.monotonic()
        return problem != before

    def report_failed_write(self) -> None:
        self._unwritable_until = time.monotonic() + UNWRITABLE_SECONDS

    def problem(self) -> str:
        """Returns a few words that anyone may read, or nothing if all is well."""
        free = shutil.disk_usage(settings.COUNCIL_HOME).free
        if free < LEAST_FREE_BYTES and not settings.COUNCIL_DATABASE_URL:
            return "disk full"
        if self._reported_at and time.monotonic() - self._reported_at > SILENT_SECONDS:
            return "job engine stalled"
        if time.monotonic() < self._unwritable_until:
            return "database unwritable"
        return self._problem


health = Health()
