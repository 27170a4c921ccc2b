"""The owner's browser, without the browser. Frames are kept as they come, and read afterwards."""

import json
import re
import time
from collections import defaultdict
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field

import aiohttp

from tests.benchmarks.harness import write_councilors
from tests.site import MANAGE, Site

CSRF_TOKEN = "a" * 32
FRAME_NUMBER = re.compile(r'\{"n":(\d+)')
REPORT_EVERY = 20
TAG = re.compile("<[^>]+>")
WORDS_OF_TURN = re.compile(r'data-key="words">(.*?)</div>', re.DOTALL)


@contextmanager
def serving(folder, variables, *backends, manage=MANAGE):
    """A site with an owner, and four councilors on each backend: `anthropic/c0` and so on."""
    with Site(folder / "home", variables, manage=manage) as site:
        site.cookie = site.sessions("owner")["owner"]
        site.bearer = {"Authorization": f"Bearer {command(site, 'token', 'create')}"}
        for backend in backends:
            command(site, "councilor", "add", write_councilors(folder / backend, 4, backend))
        yield site


def command(site, *arguments):
    """The last line that it prints."""
    process = site.spawn(*map(str, arguments))
    output, _ = process.communicate(timeout=120)
    assert process.returncode == 0, output
    return output.splitlines()[-1]


def panel(backend, seats):
    return [f"{backend}/c{number}" for number in range(seats)]


@asynccontextmanager
async def visiting(site):
    cookies = f"council_session={site.cookie}; csrftoken={CSRF_TOKEN}"
    async with aiohttp.ClientSession(
        site.url,
        headers={"Cookie": cookies, "X-CSRFToken": CSRF_TOKEN, "Origin": site.url},
        connector=aiohttp.TCPConnector(limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        raise_for_status=True,
    ) as session:
        yield Visitor(session, site.bearer)


class Visitor:
    def __init__(self, session, bearer):
        self.session, self.bearer = session, bearer

    async def start(self, topic, mode, rounds, councilors, files=(), **more):
        """Sends the front page's form, and returns the discussion's id."""
        form = aiohttp.FormData({"topic": topic, "mode": mode, "rounds": str(rounds), **more})
        form.add_fields(*(("councilors", each) for each in councilors))
        for name in files:
            form.add_field("files", files[name].encode(), filename=name)
        async with self.session.post("/", data=form, allow_redirects=False) as response:
            assert response.status == 302, await response.text()
            return response.headers["Location"].split("/")[2]

    async def open(self, path):
        """Seconds for a whole page."""
        began = time.time()
        async with self.session.get(path, allow_redirects=False) as response:
            assert response.status == 200
            await response.read()
        return time.time() - began

    @asynccontextmanager
    async def socket(self, discussion_id):
        async with self.session.ws_connect(f"/d/{discussion_id}/live/") as socket:
            await socket.send_json({"has": {}})
            yield socket

    async def watch(self, discussion_id):
        """Each frame with the time of its arrival, until the discussion has ended."""
        frames = []
        async with self.socket(discussion_id) as socket:
            async for message in socket:
                frames.append((time.time(), message.data))
                if r"data-phase=\"ended" in message.data:
                    return frames
                if len(frames) % REPORT_EVERY == 0 and (number := FRAME_NUMBER.match(message.data)):
                    await socket.send_json({"seen": int(number[1])})
        raise AssertionError(f"The socket closed early, with code {socket.close_code}.")

    async def listen(self, discussion_id):
        """Each piece of the API's event stream with the time of its arrival."""
        path = f"/api/v1/discussions/{discussion_id}/events"
        async with self.session.get(path, headers=self.bearer) as events:
            return [(time.time(), piece) async for piece in events.content.iter_any()]


@dataclass
class ShownTurn:
    """What a page shows of one turn."""

    blocks: str = ""
    open: str = ""
    tail: str = ""
    final: str | None = None
    # Each piece of text with the time of its arrival. Later ones may repeat earlier ones.
    pieces: list = field(default_factory=list)

    @property
    def streamed(self):
        return TAG.sub("", f"{self.blocks} {self.open} {self.tail}")

    def update(self, at, change):
        if change.get("reset"):
            self.blocks = ""
        if "open" in change:
            self.open, self.tail = change["open"], ""
        self.blocks += change.get("blocks", "")
        self.tail += change.get("tail", "")
        if text := "".join(change.get(name, "") for name in ("blocks", "open", "tail")):
            self.pieces.append((at, text))

    def end(self, at, html):
        self.final = TAG.sub("", html)
        self.pieces.append((at, self.final))


def shown_turns(frames):
    turns = {}
    for at, frame in frames:
        for change in json.loads(frame).get("changes", ()):
            if "turn" in change:
                turns.setdefault(change["turn"], ShownTurn()).update(at, change)
            elif change.get("part", "").startswith("turn-") and (
                words := WORDS_OF_TURN.search(change["html"])
            ):
                turns.setdefault(int(change["part"][5:]), ShownTurn()).end(at, words[1])
    return turns


def heard_turns(pieces):
    turns, rest = defaultdict(ShownTurn), b""
    for at, piece in pieces:
        *lines, rest = (rest + piece).split(b"\n")
        for data in (json.loads(line[5:]) for line in lines if line.startswith(b"data:")):
            if "text" in data:
                turns[data["turn"]].update(at, {"tail": data["text"]})
            elif "content" in data:
                turns[data["turn"]].end(at, data["content"])
    return turns
