"""Everyone in this process who watches one discussion. A frame is made once for them all."""

import asyncio
import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace

from councillib.db import in_database
from discussions.formats.values import Kind, TurnStatus
from discussions.live.background import Alarm
from discussions.live.frames import Change, frames
from discussions.live.parts import Part, parts_of
from discussions.live.scene import Scene
from discussions.live.stream import Stream
from discussions.live.viewer import OUT_OF_STEP, TOO_SLOW, Viewer
from discussions.live.waits import Wait
from discussions.models import Access, Turn

logger = logging.getLogger(__name__)

FRAME_SECONDS = 0.1
# Daphne buffers without limit for a page that has stopped reading. Pages report every 20 frames.
MOST_UNREAD_FRAMES = 200


class Room:
    def __init__(
        self,
        discussion_id: str,
        runs: Mapping[str, Mapping[int, Turn]],
        waits: Mapping[int, Wait],
    ) -> None:
        """`runs` has the turns of this process's runs, which are ahead of the database."""
        self.id, self._runs, self._waits = discussion_id, runs, waits
        self.scene: Scene | None = None
        self.viewers: set[Viewer] = set()
        self._arriving: set[Viewer] = set()
        self._parts: dict[str, Part] = {}
        self._streams: dict[int, Stream] = {}
        self._relayed: dict[int, str] = {}
        self._remarks: list[Change] = []
        self._rearranged = False
        self._number, self._last_frame = 0, 0.0
        self._timer: asyncio.TimerHandle | None = None
        self._due, self._stale = Alarm(), Alarm()
        self._tasks = [asyncio.create_task(work) for work in (self._read(), self._broadcast())]

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()

    def admit(self, viewer: Viewer) -> None:
        viewer.seen = self._number
        self.viewers.add(viewer)
        self._arriving.add(viewer)
        self._schedule()

    def dismiss(self, viewer: Viewer) -> None:
        self.viewers.discard(viewer)
        self._arriving.discard(viewer)

    def reload(self) -> None:
        self._stale.ring()

    def turn_changed(self, turn: Turn) -> None:
        if self.scene:
            self.scene.turns[turn.pk] = turn
            if turn.kind == Kind.TITLE and turn.status == TurnStatus.COMPLETE:
                self.scene.discussion.title = self.scene.discussion.title or turn.text
            self._rearranged = True
            self._schedule()

    def remark(self, change: Change) -> None:
        """Says something about a running turn: that it started again, or is waiting."""
        self._remarks.append(change)
        self._schedule()

    def text_added(self, *, first: bool) -> None:
        if first:
            self._due.ring()
        else:
            self._schedule()

    def text_relayed(self, turn_id: int, offset: int, text: str) -> bool:
        """Takes text from another process. False if something before it has been missed."""
        known = self._relayed.get(turn_id, "")
        if offset not in (0, len(known)):
            return False
        self._relayed[turn_id] = known[:offset] + text
        # The sender has already gathered a frame's worth.
        self._due.ring()
        return True

    def _schedule(self) -> None:
        if self._timer is None:
            when = self._last_frame + FRAME_SECONDS
            self._timer = asyncio.get_running_loop().call_at(when, self._due.ring)

    async def _read(self) -> None:
        while True:
            # A run may end, or begin, while the rows are on their way.
            ending = self._runs.get(self.id, {})
            earlier = replace(self.scene, turns=dict(self.scene.turns)) if self.scene else None
            try:
                scene = await in_database(Scene.load, self.id, earlier)
            except Exception:
                logger.exception("Could not read discussion %s for its viewers", self.id)
                scene = None
            if scene:
                scene.turns |= {**ending, **self._runs.get(self.id, {})}
                self.scene, self._rearranged = scene, True
                self._due.ring()
            await asyncio.sleep(FRAME_SECONDS / 4)
            await self._stale.wait()

    async def _broadcast(self) -> None:
        while True:
            await self._due.wait()
            if self._timer:
                self._timer.cancel()
            self._timer, self._last_frame = None, asyncio.get_running_loop().time()
            try:
                if self.scene:
                    await self._send_frames(self.scene)
            except Exception:
                logger.exception("Could not update the viewers of discussion %s", self.id)
                for viewer in list(self.viewers):
                    self.dismiss(viewer)
                    await viewer.close(OUT_OF_STEP)

    async def _send_frames(self, scene: Scene) -> None:
        arriving, self._arriving = self._arriving, set()
        present, last = self.viewers - arriving, self._number
        changed, layout = self._rearrange(scene, render=bool(present))
        private = [part for part in changed if part.private]
        parts = _as_changes([part for part in changed if not part.private], Access.READ)
        shared = frames([*parts, *layout, *self._new_text(scene)], last)
        self._number += len(shared)
        for viewer in present:
            own = frames(_as_changes(private, viewer.access), last, step=0) if private else []
            await self._deliver(viewer, own + shared)
        for viewer in arriving:
            await self._deliver(viewer, frames(self._catch_up(viewer), self._number, step=0))

    async def _deliver(self, viewer: Viewer, messages: list[str]) -> None:
        if self._number - viewer.seen > MOST_UNREAD_FRAMES:
            self.dismiss(viewer)
            await viewer.close(TOO_SLOW)
        for message in messages:
            if viewer in self.viewers:
                await viewer.send(message)

    def _rearrange(self, scene: Scene, *, render: bool) -> tuple[list[Part], list[Change]]:
        """Returns the parts to be sent again, and the layout if it is new."""
        if not self._rearranged:
            return [], []
        before, self._parts, self._rearranged = self._parts, {}, False
        changed = []
        for part in parts_of(scene):
            same = part.id in before and before[part.id].facts == part.facts
            self._parts[part.id] = before[part.id] if same else part
            if render and not same:
                changed.append(part)
        return changed, [] if list(before) == list(self._parts) else [self._layout()]

    def _new_text(self, scene: Scene) -> Iterator[Change]:
        running = {pk: t for pk, t in scene.turns.items() if t.status == TurnStatus.RUNNING}
        for ended in self._streams.keys() - running.keys():
            del self._streams[ended]
            self._relayed.pop(ended, None)
        for pk, turn in running.items():
            relayed = self._relayed.get(pk, "")
            text = relayed if relayed.startswith(turn.text) else turn.text
            if pk not in self._streams:
                self._streams[pk] = Stream()
                self._streams[pk].advance(text)
                yield {"turn": pk, **self._streams[pk].whole()}
            elif update := self._streams[pk].advance(text):
                yield {"turn": pk, **update}
        remarks, self._remarks = self._remarks, []
        yield from remarks

    def _catch_up(self, viewer: Viewer) -> list[Change]:
        has, viewer.has = viewer.has, {}
        missed = [part for part in self._parts.values() if has.get(part.id) != part.version]
        return [
            *_as_changes(missed, viewer.access),
            self._layout(),
            *({"turn": pk, **stream.whole()} for pk, stream in self._streams.items()),
            *(self._waits[pk].change() for pk in self._streams if pk in self._waits),
        ]

    def _layout(self) -> Change:
        return {"layout": {part.id: part.region for part in self._parts.values()}}


def _as_changes(parts: list[Part], level: Access) -> list[Change]:
    return [{"part": part.id, "html": part.html_for(level)} for part in parts]
