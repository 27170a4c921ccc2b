"""One home and its server, reached through each interface, with the CPU that each step takes."""

import asyncio
import ctypes
import json
import resource
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager, suppress
from uuid import uuid4

import psutil
from mcp import Client
from mcp.client.oauth import BearerAuth

from tests.benchmarks.features.inputs import Inputs
from tests.benchmarks.harness import Home, obedient, stored
from tests.benchmarks.pages import signed_in
from tests.benchmarks.visitor import CSRF_TOKEN, command
from tests.decisions.notifications.receivers import smtp_server
from tests.site import Site

PATIENCE_SECONDS = 300
ADMIN = "/admin/discussions/discussion/"
ONE_TURN = {"councilors": ["critic"], "rounds": 1, "mode": "freeform"}


def as_flags(options):
    """Returns the command's form of the API's options."""
    return [
        word
        for name, value in options.items()
        for word in (f"--{name}", *(value if isinstance(value, list) else [value]))
    ]


class Bench(ExitStack):
    """A step whose `what` is None only prepares for another, and is not reported."""

    def __init__(self, folder, loopback, seed):
        super().__init__()
        self.loopback, self.inputs = loopback, Inputs(seed)
        self.mail = self.enter_context(smtp_server())
        variables = loopback.environment("anthropic") | {
            "COUNCIL_SMTP_URL": f"smtp://127.0.0.1:{self.mail.port}",
            "COUNCIL_URL": "http://localhost",
        }
        self.site = Site(folder / "home", variables)
        self._home = Home(folder, self.site.environment)
        session = self.site.sessions("owner")["owner"]
        self._token = command(self.site, "token", "create")
        self.figures = defaultdict(lambda: defaultdict(list))
        self.site.start()
        self.callback(self.site.stop)
        self._client = self.enter_context(signed_in(self.site, session, self._token))
        self._client.cookies["csrftoken"] = self._client.headers["X-CSRFToken"] = CSRF_TOKEN
        self._server = psutil.Process(self.site.process.pid)

    def begin(self, group, scale, *, is_trial):
        self._group, self.is_trial = group, is_trial
        # A name for whatever must differ between the passes.
        self.tag = f"{group}{0 if is_trial else scale}"
        self.folder = self.site.home.with_name(self.tag)
        self.folder.mkdir()
        self.loopback.calls.clear()
        self.loopback.script = obedient(0)

    def fill(self, function, *arguments):
        """Calls a function of `rows` in the home, and returns its result."""
        arguments = (self.inputs.dice.getrandbits(32), *arguments)
        code = f"from tests.benchmarks.features import rows; rows.call({function!r}, *{arguments})"
        return json.loads(self.site.shell(code))

    def write(self, files):
        for name, data in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return [self.folder / name for name in files]

    def command(self, what, *arguments, needed=False):
        """Unless later steps need it, the trial leaves it out, since no command stays warm."""
        if needed or not (self.is_trial and what):
            with self._measured(what, "command", _cpu_of_commands):
                self._home.time(*arguments)

    def page(self, what, path, form=None, files=None):
        """Opens a page of the portal or the admin, or sends a form as its script would."""
        with self.serving(what, "admin" if path.startswith("/admin/") else "portal"):
            if form is None:
                response = self._client.get(path)
            else:
                key = {"X-Council-Key": uuid4().hex, "X-Council-User": "1"}
                key |= {"HX-Request": "true"} if path.startswith("/new/") else {}
                response = self._client.post(path, data=form, files=files, headers=key)
                assert "result=" not in response.headers.get("Location", ""), f"{path} refused it"
        return _checked(response)

    def api(self, what, path, body=None, method=None, files=None):
        given = {"data": body, "files": files} if files else {"json": body}
        method = method or ("GET" if body is None else "POST")
        with self.serving(what, "API"):
            return _checked(self._client.request(method, f"/api/v1/{path}", **given))

    def mcp(self, what, tool, **arguments):
        async def call():
            async with Client(f"{self.site.url}/mcp", auth=BearerAuth(self._token)) as client:
                await client.list_tools()
                with self.serving(what, "MCP"):
                    result = await client.call_tool(tool, arguments)
            assert not result.is_error, result.content

        asyncio.run(call())

    def discuss(self, what, body, after=None, files=None):
        """Runs a discussion to its end through the API, and returns its id."""
        path = f"discussions/{after}/follow-ups" if after else "discussions"
        with self.serving(what, "API"):
            self.api(None, path, body, files=files)
            return self.ended()

    def discuss_on_page(self, what, path, form, files=None):
        with self.serving(what, "admin" if path.startswith("/admin/") else "portal"):
            self.page(None, path, form, files)
            return self.ended()

    def ended(self):
        """Waits for the newest discussion, at no cost to the server, and returns its id."""
        query = "SELECT id, status FROM discussions_discussion ORDER BY created_at DESC LIMIT 1"
        deadline = time.monotonic() + PATIENCE_SECONDS
        while (row := stored(self.site.home, query)[0])["status"] in ("queued", "running"):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        assert row["status"] == "complete", self.site.log[-2000:]
        return row["id"]

    def serving(self, what, interface):
        return self._measured(what, interface, self._cpu_of_server)

    @contextmanager
    def _measured(self, what, interface, clock):
        before = clock()
        yield
        if what and not self.is_trial:
            self.figures[self._group][what, interface].append((clock() - before) * 1000)

    def _cpu_of_server(self):
        seconds = 0
        for process in (self._server, *self._server.children(recursive=True)):
            with suppress(psutil.Error, OSError):
                seconds += _cpu_of(process.pid) + sum(process.cpu_times()[2:4])
        return seconds


def _checked(response):
    assert response.is_success, (response.url, response.status_code, response.text[:800])
    return response


def _cpu_of(pid):
    """Reads the process's own clock where there is one, since psutil counts in steps of 10 ms."""
    clock, find = ctypes.c_int(), getattr(ctypes.CDLL(None), "clock_getcpuclockid", None)
    if find and find(pid, ctypes.byref(clock)) == 0:
        return time.clock_gettime(clock.value)
    return sum(psutil.Process(pid).cpu_times()[:2])


def _cpu_of_commands():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
