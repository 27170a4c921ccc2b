"""The files in deploy/, and the page that explains them."""

import asyncio
import json
import re
import ssl
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from django.conf import settings

from councillib.documents.limits import MAX_FILE_BYTES
from tests.loopback import Answer
from tests.scale.cluster import TOKENS
from tests.scale.servers import Server, eventually, free_port, program
from tests.scale.watching import browser, shown, watch
from tests.site import Site

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
MEMBER = """
from django.contrib.auth.models import User
User.objects.create_user("member", password="member-password")
"""


class Nginx(Server):
    """The shipped configuration, with only its addresses and paths changed."""

    def prepare(self):
        self.upstream, self.plain_port = free_port(), free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.folder.chmod(0o755)
        certify = "req -x509 -newkey rsa:2048 -nodes -keyout privkey.pem -out fullchain.pem"
        names = "-subj /CN=council -addext subjectAltName=IP:127.0.0.1"
        command = [program("openssl"), *certify.split(), *names.split()]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)
        self.trust = ssl.create_default_context(cafile=self.folder / "fullchain.pem")
        site = (DEPLOY / "nginx.conf").read_text()
        for shipped, here in {
            "127.0.0.1:8000;": f"127.0.0.1:{self.upstream};",
            "listen 80;": f"listen 127.0.0.1:{self.plain_port};",
            "listen 443 ": f"listen 127.0.0.1:{self.port} ",
            "council.example.com": "127.0.0.1",
            "/etc/ssl/council": self.folder,
            "/var/log/nginx": self.folder,
            # Shorter than the silence below, so that only pings can keep a connection up.
            "proxy_read_timeout 10m": "proxy_read_timeout 40s",
        }.items():
            assert shipped in site
            site = site.replace(shipped, str(here))
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        temporary = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        (self.folder / "nginx.conf").write_text(
            f"daemon off; pid nginx.pid; events {{}} http {{ access_log off; {temporary}\n{site} }}"
        )

    def command(self):
        return [program("nginx"), "-p", self.folder, "-c", "nginx.conf", "-e", "output.log"]

    def client(self, address="127.0.0.1", **options):
        transport = httpx.HTTPTransport(verify=self.trust, local_address=address)
        return httpx.Client(base_url=self.url, transport=transport, timeout=60, **options)


@pytest.fixture(scope="module")
def nginx(tmp_path_factory, loopback_server):
    with Nginx() as nginx:
        variables = loopback_server.environment("anthropic") | {"COUNCIL_URL": nginx.url}
        site = Site(tmp_path_factory.mktemp("proxied"), variables)
        nginx.session = site.sessions("owner")["owner"]
        nginx.token = {"Authorization": f"Bearer {json.loads(site.shell(TOKENS))['owner']}"}
        site.shell(MEMBER)
        site.port = nginx.upstream
        with site:
            yield nginx


@pytest.mark.slow
def test_pages_and_static_files_come_over_https(nginx):
    moved = httpx.get(f"http://127.0.0.1:{nginx.plain_port}/history/")
    assert moved.headers["Location"] == "https://127.0.0.1/history/"
    with nginx.client(cookies={settings.SESSION_COOKIE_NAME: nginx.session}) as client:
        page = client.get("/")
        assert (page.status_code, "Strict-Transport-Security" in page.headers) == (200, True)
        stylesheet = client.get(re.search(r'"(/static/[^"]+\.css)', page.text)[1])
        assert stylesheet.headers["Content-Type"].startswith("text/css")


@pytest.mark.slow
def test_the_largest_upload_reaches_council(nginx):
    files = {"files": ("large.bin", bytes(MAX_FILE_BYTES - 1_000))}
    with nginx.client(headers=nginx.token) as client:
        answer = client.post("/api/v1/discussions", data={"topic": "Why?"}, files=files)
    assert "large.bin" in answer.text


@pytest.mark.slow
def test_a_socket_and_an_event_stream_are_live_and_outlast_a_silent_minute(nginx, loopback):
    loopback.script = lambda call: Answer("Before the silence and after it.", hold_after=3)
    with nginx.client(headers=nginx.token) as client:
        question = {"topic": "Why?", "rounds": 1, "councilors": ["critic"]}
        started = client.post("/api/v1/discussions", json=question).json()["id"]

    async def watch_both():
        async with browser(nginx.session, ssl=nginx.trust) as client:
            socket = await watch(client, nginx.url, started)
            address = f"{nginx.url}/api/v1/discussions/{started}/events"
            events = await client.get(address, headers=nginx.token)
            await shown(socket, "silence")
            await events.content.readuntil(b"silence")
            asyncio.get_running_loop().call_later(65, loopback.release)
            await shown(socket, "after it.")
            assert b"event: end" in await events.content.read()

    asyncio.run(watch_both())


@pytest.mark.slow
def test_a_chat_streams_and_stops_with_its_client_and_mcp_answers(nginx, loopback):
    loopback.script = lambda call: Answer("Before the silence and after it.", stall_after=3)
    chat = {
        "model": "council/debate",
        "messages": [{"role": "user", "content": "Why?"}],
        "council": {"councilors": ["critic"], "summary": False},
        "stream": True,
    }
    with nginx.client(headers=nginx.token) as client:
        with client.stream("POST", "/openai/v1/chat/completions", json=chat) as events:
            assert any("silence" in line for line in events.iter_lines())
        loopback.wait_for(lambda: loopback.calls[0].hung_up)
        headers = {"Accept": "application/json, text/event-stream", "Origin": nginx.url}
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
        assert "convene" in client.post("/mcp", json=call, headers=headers).text


@pytest.mark.slow
def test_a_lock_out_is_for_the_visitors_own_address(nginx):
    def sign_in(address, password, claimed):
        with nginx.client(address, headers={"X-Forwarded-For": claimed}) as client:
            token = client.get("/accounts/sign-in/").cookies[settings.CSRF_COOKIE_NAME]
            form = {"username": "member", "password": password, "csrfmiddlewaretoken": token}
            answer = client.post("/accounts/sign-in/", data=form, headers={"Origin": nginx.url})
            return answer.status_code

    for number in range(settings.AXES_FAILURE_LIMIT):
        sign_in("127.0.0.2", "wrong", f"192.0.2.{number}")
    assert sign_in("127.0.0.2", "member-password", "192.0.2.99") == 429
    assert sign_in("127.0.0.3", "member-password", "127.0.0.2") == 302


@pytest.mark.slow
def test_no_token_reaches_a_log_even_when_council_is_down():
    address = "/accounts/invitation/?token=made-up-token"
    with Nginx() as nginx, nginx.client() as client:
        assert client.get(address).status_code == 502
        assert httpx.get(f"http://127.0.0.1:{nginx.plain_port}{address}").status_code == 301
        access = nginx.folder / "council.access.log"
        eventually(lambda: access.read_text().count("GET /accounts/invitation/") == 2)
        assert "made-up-token" not in access.read_text() + nginx.log


@pytest.mark.slow
@pytest.mark.parametrize("name", ["council.service", "council-worker@.service"])
def test_systemd_accepts_the_unit(name, tmp_path):
    unit = (DEPLOY / name).read_text().replace("/opt/council/bin", str(Path(sys.executable).parent))
    (tmp_path / name).write_text(unit)
    verify = [program("systemd-analyze"), "verify", tmp_path / name]
    result = subprocess.run(verify, capture_output=True, text=True)
    assert (result.returncode, "council" in result.stderr) == (0, False), result.stderr


def test_the_manual_lists_every_variable():
    packages = [path.parent.name for path in ROOT.glob("*/__init__.py")]
    packages.remove("tests")
    code = "".join(path.read_text() for name in packages for path in (ROOT / name).rglob("*.py"))
    listed = re.findall(r"^\| `(COUNCIL_\w+)` \|", (ROOT / "docs/run-a-site.md").read_text(), re.M)
    assert set(listed) == set(re.findall(r'\("(COUNCIL_\w+)"', code))
