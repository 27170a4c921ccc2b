"""Chat clients and agents against a real server, where connections really drop."""

import asyncio
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openai
import pytest
from mcp import Client, StdioServerParameters

from tests.benchmarks.harness import stored
from tests.councilsite.conftest import MANAGE, environment
from tests.councilsite.mcp.conftest import Agent
from tests.loopback import Answer
from tests.site import Site

pytestmark = pytest.mark.slow

OWNERS_TOKEN = """
from django.contrib.auth.models import User
from councilsite.accounts.tokens import create_token
print(create_token(User.objects.create_superuser("owner"), "test"))
"""
SMALL = {"councilors": ["critic"], "rounds": 1, "summary": False}
ASKED = {
    "model": "council/debate",
    "messages": [{"role": "user", "content": "Ship it?"}],
    "extra_body": {"council": SMALL},
}


@pytest.fixture(scope="module")
def server(tmp_path_factory, loopback_server):
    site = Site(tmp_path_factory.mktemp("server"), loopback_server.environment("ollama"))
    site.token = site.shell(OWNERS_TOKEN).strip()
    with site:
        yield site


@pytest.fixture
def site(server, loopback):
    loopback.script = lambda call: Answer(hold_after=2)
    yield server
    assert "Traceback" not in server.log


def count(site, table):
    return stored(site.home, f"SELECT count(*) FROM {table}")[0][0]


def discussions(site, topic):
    return count(site, f"discussions_discussion WHERE topic = '{topic}'")


def test_the_sdk_retries_after_its_timeout_and_hangs_up(site, loopback):
    sdk = openai.OpenAI(base_url=f"{site.url}/openai/v1", api_key=site.token)
    with ThreadPoolExecutor(1) as pool:
        impatient = sdk.with_options(timeout=2, max_retries=10)
        reply = pool.submit(impatient.chat.completions.create, **ASKED)
        loopback.wait_for(lambda: loopback.calls and count(site, "chat_chatrequest") > 1)
        loopback.release()
        assert "answer number" in reply.result(60).choices[0].message.content
    assert discussions(site, "Ship it?") == 1

    loopback.script = lambda call: Answer(stall_after=2)
    with sdk.chat.completions.create(**ASKED, stream=True) as stream:
        next(stream)
    loopback.wait_for(lambda: loopback.calls[-1].hung_up)
    assert discussions(site, "Ship it?") == 2


def test_a_relayed_call_outlasts_a_restart_of_the_server(site, loopback, home):
    variables = environment(COUNCIL_SERVER=site.url, COUNCIL_TOKEN=site.token)
    relay = StdioServerParameters(command=sys.executable, args=[MANAGE[1], "mcp"], env=variables)

    def restart():
        loopback.wait_for(lambda: loopback.calls)
        site.kill()
        loopback.script = lambda call: Answer()
        site.start()

    async def scenario():
        async with asyncio.timeout(120), Client(relay, mode="legacy") as client:
            call = Agent(client).call("convene", topic="Relay it?", wait_seconds=100, **SMALL)
            return (await asyncio.gather(call, asyncio.to_thread(restart)))[0]

    assert asyncio.run(scenario())["status"] == "complete"
    assert discussions(site, "Relay it?") == 1
    assert not list(home.iterdir())


def test_the_application_loads_on_its_own_and_without_the_mcp_sdk():
    code = "import sys, councilsite.asgi; print('mcp' in sys.modules)"
    variables = environment(DJANGO_SETTINGS_MODULE="councilsite.settings")
    command = [sys.executable, "-c", code]
    root = Path(MANAGE[1]).parent
    assert subprocess.check_output(command, env=variables, cwd=root, timeout=60) == b"False\n"
