"""The real command, with the real detached runner."""

import asyncio
import sys
from pathlib import Path

import psutil
import pytest
from mcp import Client, StdioServerParameters

from tests.councilsite.conftest import MANAGE, environment
from tests.councilsite.mcp.conftest import Agent
from tests.loopback import Answer


@pytest.mark.slow
def test_a_discussion_outlives_a_server_that_is_killed(loopback, home):
    loopback.use("ollama")
    loopback.script = lambda call: Answer(hold=True)
    # The agent's project has a module with the name of one of ours.
    Path("discussions.py").write_text("raise SystemExit('the wrong module')")
    server = StdioServerParameters(
        command=sys.executable, args=[MANAGE[1], "mcp"], env=environment()
    )
    stray = []

    async def note_stray_output(message):
        if isinstance(message, Exception):
            stray.append(message)

    async def scenario():
        async with Client(server, mode="legacy", message_handler=note_stray_output) as client:
            begun = await Agent(client).call("convene", topic="Ship it?", rounds=1, wait_seconds=0)
            assert stray == []
            await asyncio.to_thread(loopback.wait_for, lambda: loopback.calls)
            [process] = [p for p in psutil.Process().children() if p.cmdline()[-1:] == ["mcp"]]
            for each in [*process.children(recursive=True), process]:
                each.kill()
        loopback.release()
        async with Client(server) as client:
            return await Agent(client).call("read_discussion", id=begun["id"])

    result = asyncio.run(scenario())
    assert (result["status"], "answer number" in result["conclusion"]) == ("complete", True)
    assert not any(call.hung_up for call in loopback.calls)
    assert not (home / "council.log").exists()
    assert [path.name for path in Path.cwd().iterdir()] == ["discussions.py"]
