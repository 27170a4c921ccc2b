"""The built-in model's download, from the welcome page to the hub's cache."""

import threading
from contextlib import suppress
from http.server import ThreadingHTTPServer
from importlib.util import find_spec

import pytest
from playwright.sync_api import expect

from tests.browser.forms import FormCase, FormChecks
from tests.browser.steps import press
from tests.councillib.providers import test_local_weights as hub
from tests.site import Site

pytestmark = [
    pytest.mark.skipif(not find_spec("mistralrs"), reason="The built-in model cannot run here."),
]
# The hub's client writes, and so can be paused, once in this many bytes.
CHUNK = 10 * 1024 * 1024
WEIGHTS = bytes(range(256)) * (4 * CHUNK // 256)


class PacedHub(hub.Hub):
    """Sends a chunk of the weights each time that the test allows one."""

    def reply(self, status, body, headers=()):
        if self.server.is_down:
            return super().reply(403, b"")
        if self.command != "GET" or len(body) < CHUNK:
            return super().reply(status, body, headers)
        super().reply(status, b"", {**dict(headers), "Content-Length": len(body)})
        with suppress(ConnectionError):
            for start in range(0, len(body), CHUNK):
                self.server.allowed.acquire(timeout=60)
                self.wfile.write(body[start : start + CHUNK])
        return None


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(hub, "WEIGHTS", WEIGHTS)
    monkeypatch.setitem(hub.CONTENTS, "model.safetensors", WEIGHTS)
    with ThreadingHTTPServer(("127.0.0.1", 0), PacedHub) as server:
        server.fetched, server.allowed, server.is_down = [], threading.Semaphore(0), False
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.allowed.release(100)
        server.shutdown()


@pytest.fixture
def site(server, tmp_path):
    variables = {
        "HOME": str(tmp_path),
        "HF_HOME": str(tmp_path / "hf"),
        "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
        "COUNCIL_LOCAL_MODEL": hub.MODEL,
    }
    with Site(tmp_path / "site", variables) as site:
        site.cookies = site.sessions("owner")
        site.hub = server
        yield site


class TestDownloadForm(FormChecks):
    cases = [
        FormCase(
            "download",
            "/settings/welcome/",
            "Download 0.0 GB",
            "25% of",
            count=lambda site: site.hub.fetched.count(("model.safetensors", 0)),
            prepare=lambda site, n: site.hub.allowed.release(),
            posts_to="settings_app:download",
        )
    ]


def test_a_download_is_watched_paused_resumed_and_used(server, site, visit, tmp_path):
    page = visit("owner", "/settings/welcome/")
    section = page.locator("#built-in")
    server.allowed.release()
    page.get_by_role("button", name="Download").dblclick()
    expect(section).to_contain_text("25% of")
    page.reload()
    press(page, "Pause")
    expect(section).to_contain_text("Pausing")
    server.allowed.release()
    expect(section).to_contain_text("The download is paused")

    server.allowed.release(100)
    press(page, "Carry on")
    press(page, "Use the built-in model")
    expect(page.locator("#topic")).to_be_visible()
    starts = [start for name, start in server.fetched if name == "model.safetensors"]
    assert starts == [0, 2 * CHUNK]
    [saved] = (tmp_path / "hf").glob("hub/*/snapshots/*/model.safetensors")
    assert saved.read_bytes() == WEIGHTS


def test_a_hub_that_refuses_is_explained(server, site, visit):
    page = visit("owner", "/settings/welcome/")
    server.is_down = True
    page.get_by_role("button", name="Download").click()
    expect(page.locator("#built-in .notice")).to_contain_text("HF_TOKEN")
