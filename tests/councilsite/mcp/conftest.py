import asyncio
from contextlib import asynccontextmanager

import pytest
from asgiref.sync import async_to_sync
from mcp import Client

from councillib.providers.gateway import Gateway
from councilsite.mcp import host
from councilsite.mcp.launcher import ThisComputer
from councilsite.mcp.server import CouncilServer
from discussions.engine.runner import Runner


class Agent:
    """The SDK's client, with each call's result unwrapped."""

    def __init__(self, client):
        self.client, self.progress = client, []

    async def call(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments, progress_callback=self._note)
        assert not result.is_error, result.content[0].text
        return result.structured_content

    async def refusal(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error
        return result.content[0].text

    async def _note(self, progress, total, message):
        self.progress.append((progress, message))


@asynccontextmanager
async def connected(username=None):
    """Discussions run on this loop, since another process could not reach the test database."""
    loop, runs = asyncio.get_running_loop(), []
    async with asyncio.timeout(60), Gateway() as gateway:
        runner = Runner(gateway, on_server=False)

        def launch(discussion_id):
            run = runner.run(discussion_id, lambda event: None)
            runs.append(asyncio.run_coroutine_threadsafe(run, loop))

        async with Client(CouncilServer(ThisComputer(username, launch))) as client:
            yield Agent(client)
        await asyncio.gather(*map(asyncio.wrap_future, runs))


@pytest.fixture
def as_agent(transactional_db, loopback, monkeypatch):
    """A decorator that runs an async function at once, giving it an `Agent`."""
    monkeypatch.setattr(host, "POLL_SECONDS", 0.02)
    loopback.use("ollama")

    @async_to_sync
    async def run(scenario, username=None):
        async with connected(username) as agent:
            return await scenario(agent)

    return run
