"""Chat clients and agents against a real server, where connections really drop."""

import asyncio
import sys
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from mcp import Client, StdioServerParameters

from tests.benchmarks.harness import stored
from tests.benchmarks.visitor import command
from tests.councilsite.conftest import MANAGE, environment
from tests.councilsite.mcp.conftest import Agent
from tests.loopback import Answer
from tests.site import Site

pytestmark = pytest.mark.slow

SMALL = {"councilors": ["critic"], "rounds": 1, "summary": False}
ASKED = {
    "model": "council/debate",
    "messages": [{"role": "user", "content": "Ship it?"}],
    "extra_body": {"council": SMALL},
}


@pytest.fixture
def site(tmp_path, loopback):
    loopback.script = lambda call: Answer(hold_after=2)
    with Site(tmp_path / "server", loopback.environment("ollama")) as site:
        site.sessions("owner")
        site.token = command(site, "token", "create")
        yield site
    assert "Traceback" not in site.log


def count(site, table):
    return stored(site.home, f"SELECT count(*) FROM {table}")[0][0]


def test_the_sdk_retries_after_its_timeout_and_hangs_up(site, loopback):
    sdk = openai.OpenAI(base_url=f"{site.url}/openai/v1", api_key=site.token)
    with ThreadPoolExecutor(1) as pool:
        impatient = sdk.with_options(timeout=2, max_retries=10)
        reply = pool.submit(impatient.chat.completions.create, **ASKED)
        loopback.wait_for(lambda: loopback.calls and count(site, "chat_chatrequest") > 1)
        loopback.release()
        assert "answer number" in reply.result(60).choices[0].message.content
    assert count(site, "discussions_discussion") == 1

    loopback.script = lambda call: Answer(stall_after=2)
    with sdk.chat.completions.create(**ASKED, stream=True) as stream:
        next(stream)
    loopback.wait_for(lambda: loopback.calls[-1].hung_up)
    assert count(site, "discussions_discussion") == 2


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
            call = Agent(client).call("convene", topic="Ship it?", wait_seconds=100, **SMALL)
            return (await asyncio.gather(call, asyncio.to_thread(restart)))[0]

    assert asyncio.run(scenario())["status"] == "complete"
    assert count(site, "discussions_discussion") == 1
    assert not list(home.iterdir())


def test_a_server_loads_the_mcp_sdk_only_when_it_is_called(run_council):
    code = "import sys, councilsite.asgi; print('mcp' in sys.modules)"
    assert run_council("shell", "--no-imports", "-c", code).stdout == "False\n"
