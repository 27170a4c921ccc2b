"""The site's ASGI application in this process, with something to run what it queues."""

import asyncio
from contextlib import asynccontextmanager

import httpx2

from councillib.providers.gateway import Gateway
from councilsite.asgi import application
from discussions.engine.jobs.discuss import discuss
from discussions.engine.runner import Runner
from discussions.live.background import hearing_changes

URL = "http://localhost"


@asynccontextmanager
async def serving(token):
    """Gives an HTTP client. Leaving waits for the runs to end."""
    headers = {"Authorization": f"Bearer {token}"}
    transport = httpx2.ASGITransport(application)
    async with (
        asyncio.timeout(60),
        Gateway() as gateway,
        httpx2.AsyncClient(transport=transport, base_url=URL, headers=headers) as http,
    ):
        runner = Runner(gateway, on_server=True)
        latest = {}

        async def run(discussion_id, earlier):
            if earlier:
                await earlier
            await discuss(discussion_id, runner)

        def changed(discussion_id):
            earlier = latest.get(discussion_id)
            latest[discussion_id] = asyncio.create_task(run(discussion_id, earlier))

        with hearing_changes(changed):
            yield http
        await asyncio.gather(*latest.values())


async def until(condition):
    while not condition():  # noqa: ASYNC110
        await asyncio.sleep(0.005)
