"""Many debates at once, each with its viewers, and what those viewers saw."""

import asyncio
import math
import re
import time
from dataclasses import dataclass, field
from itertools import cycle

import psutil

from tests.benchmarks.harness import stored
from tests.benchmarks.talker import LAST_WORD, SPEECH_TOKENS, TURN_SECONDS
from tests.benchmarks.visitor import heard_turns, panel, shown_turns, visiting

SEATS = 3
STARTS_A_SECOND = 10
PAGES_A_SECOND = 4
PATIENCE_SECONDS = 240
STAMP = re.compile(r"t(\d{10}\.\d{3})")


@dataclass
class Crowd:
    """Figures are for the `window` in which every debate is in its rounds. Lost text is for all."""

    site: object
    debates: int
    backends: tuple
    viewers: int = 1
    on_sockets: bool = True  # or on the API's event stream
    browsing: bool = True
    watched: list = field(default_factory=list)  # a discussion's id, and one viewer's frames
    page_seconds: list = field(default_factory=list)
    megabytes: float = 0
    window: tuple = (0, math.inf)

    def run(self):
        asyncio.run(asyncio.wait_for(self._run(), PATIENCE_SECONDS))
        return self

    async def _run(self):
        ramp = self.debates / STARTS_A_SECOND
        self._rounds, self._ids = math.ceil(ramp / TURN_SECONDS) + 2, []
        self._rounds_end = time.time() + self._rounds * TURN_SECONDS
        async with visiting(self.site) as visitor, asyncio.TaskGroup() as tasks:
            for number in range(self.debates):
                tasks.create_task(self._debate(visitor, number))
            while len(self._ids) < self.debates:  # noqa: ASYNC110
                await asyncio.sleep(0.1)
            if self.browsing:
                await self._measure(visitor, tasks)

    async def _debate(self, visitor, number):
        await asyncio.sleep(number / STARTS_A_SECOND)
        councilors = panel(self.backends[number % len(self.backends)], SEATS)
        pk = await visitor.start(f"Question {number}?", "debate", self._rounds, councilors)
        follow = visitor.watch if self.on_sockets else visitor.listen
        watching = [asyncio.create_task(follow(pk)) for _ in range(self.viewers)]
        # Time for hundreds of viewers to connect.
        await asyncio.sleep(self.viewers / 100)
        self._ids.append(pk)
        self.watched += [(pk, frames) for frames in await asyncio.gather(*watching)]

    async def _measure(self, visitor, tasks):
        async def browse(path):
            self.page_seconds.append(await visitor.open(path))

        server, began = psutil.Process(self.site.process.pid), time.time()
        server.cpu_percent()
        psutil.cpu_percent()
        ids = cycle(self._ids)
        paths = cycle(("/", "/d/{}/", "/history/", "/councilors/"))
        while time.time() < self._rounds_end or not self.page_seconds:
            tasks.create_task(browse(next(paths).format(next(ids))))
            self.megabytes = max(self.megabytes, server.memory_info().rss / 1e6)
            await asyncio.sleep(1 / PAGES_A_SECOND)
        self.window = (began, time.time())
        self.server_cores = server.cpu_percent() / 100
        self.all_cores = psutil.cpu_percent() / 100 * psutil.cpu_count()

    def lags_and_losses(self):
        """Milliseconds from provider to viewer, and the turns that a viewer did not get whole."""
        lags, lost = [], 0
        query = (
            "SELECT id, kind, text FROM discussions_turn WHERE discussion_id = ?"
            " AND kind IN ('speech', 'round_summary', 'conclusion')"
        )
        for discussion_id, frames in self.watched:
            shown = (shown_turns if self.on_sockets else heard_turns)(frames)
            rows = stored(self.site.home, query, discussion_id)
            lost += (SEATS + 1) * self._rounds + 1 - len(rows)
            lost += sum(not _is_whole(row, shown.get(row["id"])) for row in rows)
            for turn in shown.values():
                lags += self._lags(turn)
        return lags, lost

    def _lags(self, turn):
        arrivals = {}
        for at, text in turn.pieces:
            for sent in STAMP.findall(text):
                arrivals.setdefault(float(sent), at)
        began, ended = self.window
        return [(at - sent) * 1000 for sent, at in arrivals.items() if began <= sent <= ended]


def _is_whole(row, turn):
    """All that was sent is stored, what streamed is the start of it, and the page ends with it."""
    words = row["text"].split()
    if not turn or not turn.final or turn.final.split() != words or words[-1] != LAST_WORD:
        return False
    streamed = turn.streamed.split()
    all_stored = row["kind"] == "round_summary" or len(words) == SPEECH_TOKENS
    return all_stored and streamed == words[: len(streamed)]
