import json
from contextlib import suppress
from typing import Any

from autobahn.exception import Disconnected
from channels.consumer import get_handler_name
from channels.generic.websocket import AsyncWebsocketConsumer

from councillib.db import in_database
from discussions.live.hub import hub
from discussions.live.viewer import SIGNED_OUT, Viewer, access_of

BAD_MESSAGE = 4400


class DiscussionConsumer(AsyncWebsocketConsumer):  # type: ignore[misc]
    """A page sends `{"has": {part: version}}` to begin, and `{"seen": n}` now and then."""

    # Frames come straight from the room. Only the hub uses the channel layer.
    channel_layer_alias = None
    viewer: Viewer | None = None

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            if self.viewer:
                hub.leave(self.viewer)

    async def dispatch(self, message: dict[str, Any]) -> None:
        # Channels would first queue on the ORM's one thread, to close old connections.
        await getattr(self, get_handler_name(message))(message)

    async def connect(self) -> None:
        # Accepted even so, because a browser is told nothing of why a handshake was refused.
        await self.accept()
        if not self.scope["user"].is_authenticated:
            await self.close(SIGNED_OUT)

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        try:
            message = json.loads(text_data or "")
        except (ValueError, RecursionError):
            message = None
        match message:
            case {"has": dict(has)} if not self.viewer:
                await self._join(has)
            case {"seen": int(number)} if self.viewer:
                self.viewer.seen = number
            case _:
                await self.close(BAD_MESSAGE)

    async def _deliver(self, frame: str) -> None:
        # One socket that is closing must not cost the others their frame.
        with suppress(Disconnected):
            await self.send(frame)

    async def _join(self, has: dict[str, object]) -> None:
        user, pk = self.scope["user"], self.scope["url_route"]["kwargs"]["pk"]
        session_key = self.scope["session"].session_key
        viewer = Viewer(pk, user, session_key, self._deliver, self.close, has)
        # Checked now, not on connecting: a socket may stay silent until its sign-in has ended.
        access = await in_database(access_of, viewer)
        await viewer.tell(access)
        if access:
            self.viewer = viewer
            hub.join(viewer)
