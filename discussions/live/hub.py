"""Where a process's runs meet its viewers. A discussion that nobody watches has no room."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from functools import partial
from typing import assert_never

from django.conf import settings

from councillib.db import in_database
from discussions.engine import events
from discussions.formats.values import Kind
from discussions.live.background import Alarm, beside, hearing_changes
from discussions.live.frames import Change
from discussions.live.relay import Relay
from discussions.live.room import FRAME_SECONDS, Room
from discussions.live.viewer import Viewer, survey
from discussions.live.waits import Wait
from discussions.models import Turn

logger = logging.getLogger(__name__)

# How soon a change is noticed when nobody announces it: a command's run, a sign-out elsewhere.
SURVEY_SECONDS = 0.5


class Hub:
    def __init__(self) -> None:
        self.rooms: dict[str, Room] = {}
        self.runs: dict[str, dict[int, Turn]] = {}
        # By the id of the turn.
        self.waits: dict[int, Wait] = {}
        self._relay: Relay | None = None
        self._listening: dict[str, dict[Alarm, bool]] = {}

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._alarm = Alarm()
        async with AsyncExitStack() as stack:
            if settings.COUNCIL_REDIS_URL:
                self._relay = Relay(self.runs, self.rooms, self._reload)
                stack.callback(setattr, self, "_relay", None)
                await stack.enter_async_context(beside(self._relay.publish(), self._relay.listen()))
            stack.enter_context(hearing_changes(self.changed))
            await stack.enter_async_context(beside(self._keep_surveying()))
            yield

    def join(self, viewer: Viewer) -> None:
        if viewer.discussion_id not in self.rooms:
            self.rooms[viewer.discussion_id] = Room(viewer.discussion_id, self.runs, self.waits)
            if self._relay:
                self._relay.ask_for(viewer.discussion_id)
        self.rooms[viewer.discussion_id].admit(viewer)

    def leave(self, viewer: Viewer) -> None:
        if room := self.rooms.get(viewer.discussion_id):
            room.dismiss(viewer)
            if not room.viewers:
                self.rooms.pop(room.id).close()

    def changed(self, discussion_id: str) -> None:
        """Hears of a person's change, which may be to who has access."""
        self._rows_changed(discussion_id)
        if discussion_id in self.rooms:
            self._alarm.ring()

    @contextmanager
    def broadcasting(self, discussion_id: str) -> Iterator[events.Sink]:
        self.runs[discussion_id] = {}
        try:
            yield partial(self._hear, discussion_id)
        finally:
            for turn_id in self.runs.pop(discussion_id):
                self.waits.pop(turn_id, None)
            self._rows_changed(discussion_id)

    @contextmanager
    def listening(self, discussion_id: str, *, to_events: bool = True) -> Iterator[Alarm]:
        """Gives an alarm that rings at the end of the discussion's run here, and at each event."""
        alarm, alarms = Alarm(), self._listening.setdefault(discussion_id, {})
        alarms[alarm] = to_events
        try:
            yield alarm
        finally:
            del alarms[alarm]
            if not alarms:
                del self._listening[discussion_id]

    def _rows_changed(self, discussion_id: str) -> None:
        for alarm in self._listening.get(discussion_id, ()):
            alarm.ring()
        self._reload(discussion_id)
        if self._relay:
            self._relay.announce(discussion_id)

    def _reload(self, discussion_id: str) -> None:
        if room := self.rooms.get(discussion_id):
            room.reload()

    def _hear(self, discussion_id: str, event: events.Event) -> None:
        for alarm, wants_events in self._listening.get(discussion_id, {}).items():
            if wants_events:
                alarm.ring()
        match event:
            case events.TextAdded(turn_id, text):
                self._text_added(discussion_id, turn_id, text)
            case events.TurnStarted(turn) | events.TurnEnded(turn):
                self._turn_changed(discussion_id, turn)
            case events.ToolUsed(turn_id):
                self._turn_changed(discussion_id, self.runs[discussion_id][turn_id])
            case events.TurnRestarted(turn_id, reason):
                self._remark(discussion_id, {"turn": turn_id, "reason": reason})
            case events.TurnWaiting(turn_id, reason, seconds):
                self.waits[turn_id] = Wait(turn_id, reason, seconds)
                self._remark(discussion_id, self.waits[turn_id].change())
            case events.RunEnded():
                pass
            case _:
                assert_never(event)

    def _text_added(self, discussion_id: str, turn_id: int, text: str) -> None:
        first = len(text) == len(self.runs[discussion_id][turn_id].text)
        if self.waits:
            self.waits.pop(turn_id, None)
        if room := self.rooms.get(discussion_id):
            room.text_added(first=first)
        if first and self._relay:
            self._relay.hurry()

    def _remark(self, discussion_id: str, change: Change) -> None:
        if room := self.rooms.get(discussion_id):
            room.remark(change)

    def _turn_changed(self, discussion_id: str, turn: Turn) -> None:
        turns = self.runs[discussion_id]
        # These also change rows other than their own.
        reaches_further = turn.tool_calls or turn.retried or turn.kind == Kind.FRAME
        if not turns or (turn.finished_at and reaches_further):
            self._reload(discussion_id)
        turns[turn.pk] = turn
        self.waits.pop(turn.pk, None)
        if room := self.rooms.get(discussion_id):
            room.turn_changed(turn)
        if self._relay:
            self._relay.announce(discussion_id)

    async def _keep_surveying(self) -> None:
        while True:
            await self._alarm.wait(SURVEY_SECONDS)
            try:
                if self.rooms:
                    await self._survey()
            except Exception:
                logger.exception("Could not check on the open pages")
            await asyncio.sleep(FRAME_SECONDS)

    async def _survey(self) -> None:
        rooms = list(self.rooms.values())
        found = await in_database(survey, [viewer for room in rooms for viewer in room.viewers])
        for viewer, access in found.changes.items():
            if not access:
                self.leave(viewer)
            await viewer.tell(access)
        for room in rooms:
            scene, pulse = room.scene, found.pulses.get(room.id)
            runs_elsewhere = scene and scene.discussion.is_active and room.id not in self.runs
            if pulse and (not scene or runs_elsewhere or scene.is_drawing or scene.pulse != pulse):
                room.reload()


hub = Hub()
