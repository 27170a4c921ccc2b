"""A socket to the real application, in this process."""

import asyncio
import json
from contextlib import asynccontextmanager
from functools import wraps

from asgiref.sync import async_to_sync, sync_to_async
from asgiref.testing import ApplicationCommunicator
from django.test import Client

from councilsite.asgi import application
from discussions.live.hub import hub


def with_hub(test):
    """Makes an ordinary test of an async one."""

    @wraps(test)
    def run(**fixtures):
        async def inside():
            async with asyncio.timeout(30), hub.running():
                await test(**fixtures)

        async_to_sync(inside)()
        assert not hub.rooms
        assert not hub.runs

    return run


class Page:
    def __init__(self, socket, session_key):
        self.socket, self.session_key = socket, session_key
        self.parts, self.texts, self.numbers = {}, {}, []
        self.waits, self.sizes, self._slices = [], [], ""
        self.access = self.closed = self.layout = None

    async def say(self, message):
        await self.socket.send_input({"type": "websocket.receive", "text": json.dumps(message)})

    async def until(self, condition):
        while not condition():
            assert self.closed is None, f"closed with {self.closed}"
            event = await self.socket.receive_output(timeout=20)
            if event["type"] == "websocket.close":
                self.closed = event.get("code", "refused")
            elif event["type"] == "websocket.send":
                self.sizes.append(len(event["text"].encode()))
                self._read(json.loads(event["text"]))

    async def closing(self):
        await self.until(lambda: self.closed)
        return self.closed

    def shows(self, words):
        return any(words in html for html in (*self.parts.values(), *self.texts.values()))

    def _read(self, frame):
        self.access = frame.get("access", self.access)
        self.numbers += [frame["n"]] if "n" in frame else []
        for change in frame.get("changes", ()):
            if "slice" in change:
                self._slices += change["slice"]
                if change["more"]:
                    continue
                change, self._slices = json.loads(self._slices), ""
            self.waits += [change] if "waiting" in change else []
            self.layout = change.get("layout", self.layout)
            if "part" in change:
                self.parts[change["part"]] = change["html"]
            elif "tail" in change:
                before = "" if change.get("reset") else self.texts[change["turn"]]
                self.texts[change["turn"]] = before + change["tail"]


@sync_to_async
def _session_of(user):
    client = Client()
    client.force_login(user)
    return client.session.session_key


@asynccontextmanager
async def watching(discussion, user, origin="http://localhost", has=None):
    key = await _session_of(user) if user else ""
    headers = {"host": "localhost", "origin": origin, "cookie": f"council_session={key}"}
    scope = {
        "type": "websocket",
        "path": f"/d/{discussion.pk}/live/",
        "headers": [(name.encode(), value.encode()) for name, value in headers.items()],
    }
    page = Page(ApplicationCommunicator(application, scope), key)
    await page.socket.send_input({"type": "websocket.connect"})
    await page.say({"has": has or {}})
    try:
        yield page
    finally:
        await page.socket.send_input({"type": "websocket.disconnect", "code": 1000})
        await page.socket.wait()
