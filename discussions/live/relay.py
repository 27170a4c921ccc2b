"""Carries new text between processes, through the channel layer on Redis.

A process sends one message a frame, for all of its runs together. Anything may be lost: a receiver
asks again after a gap, and reads the database as well.
"""

import asyncio
import logging
import secrets
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from channels.layers import get_channel_layer

from discussions.formats.values import TurnStatus
from discussions.live.background import Alarm
from discussions.live.room import FRAME_SECONDS, Room
from discussions.models import Turn

logger = logging.getLogger(__name__)

GROUP = "live"
PATIENCE_SECONDS = 2


class Relay:
    def __init__(
        self,
        runs: Mapping[str, Mapping[int, Turn]],
        rooms: Mapping[str, Room],
        on_change: Callable[[str], None],
    ) -> None:
        self._runs, self._rooms, self._on_change = runs, rooms, on_change
        self._name = secrets.token_hex(8)
        self._changed: set[str] = set()
        self._wanted: set[str] = set()
        self._sent: dict[int, str] = {}
        self._urgent = Alarm()
        self._down = False

    def announce(self, discussion_id: str) -> None:
        self._changed.add(discussion_id)
        self.hurry()

    def ask_for(self, discussion_id: str) -> None:
        """Has whoever runs it send the whole text of its running turns."""
        self._wanted.add(discussion_id)
        self.hurry()

    def hurry(self) -> None:
        self._urgent.ring()

    async def publish(self) -> None:
        while True:
            await self._urgent.wait(FRAME_SECONDS)
            news = {"text": self._new_text(), "changed": [*self._changed], "ask": [*self._wanted]}
            self._changed, self._wanted = set(), set()
            if any(news.values()):
                message = {"type": "news", "from": self._name, **news}
                try:
                    async with asyncio.timeout(PATIENCE_SECONDS):
                        await get_channel_layer().group_send(GROUP, message)
                    self._down = False
                except Exception as error:
                    await self._sit_out(error)
            await asyncio.sleep(FRAME_SECONDS / 10)

    async def listen(self) -> None:
        """Once subscribed, the layer reconnects by itself."""
        layer = get_channel_layer()
        while True:
            try:
                channel = await layer.new_channel()
                await layer.group_add(GROUP, channel)
                while True:
                    self._hear(await layer.receive(channel))
            except Exception as error:
                await self._sit_out(error)
                # Or the group would go on filling the queue of a channel that nobody reads.
                with suppress(Exception):
                    await layer.flush()

    async def _sit_out(self, error: Exception) -> None:
        if not self._down:
            logger.warning("Redis is out of reach, so live pages follow the database: %r", error)
        self._down = True
        await asyncio.sleep(PATIENCE_SECONDS)

    def _new_text(self) -> list[tuple[str, int, int, str]]:
        before, self._sent, news = self._sent, {}, []
        for discussion_id, turns in self._runs.items():
            for pk, turn in turns.items():
                if turn.status == TurnStatus.RUNNING:
                    sent, self._sent[pk] = before.get(pk, ""), turn.text
                    if turn.text != sent:
                        offset = len(sent) if turn.text.startswith(sent) else 0
                        news.append((discussion_id, pk, offset, turn.text[offset:]))
        return news

    def _hear(self, message: dict[str, Any]) -> None:
        if message["from"] == self._name:
            return
        for discussion_id in message["changed"]:
            self._on_change(discussion_id)
        for discussion_id, *delta in message["text"]:
            room = self._rooms.get(discussion_id)
            if room and not room.text_relayed(*delta):
                self.ask_for(discussion_id)
        for discussion_id in message["ask"]:
            for pk in self._runs.get(discussion_id, ()):
                self._sent.pop(pk, None)
                self.hurry()
