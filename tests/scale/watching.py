"""Real sockets to a discussion's page."""

import asyncio
from contextlib import asynccontextmanager

import aiohttp


@asynccontextmanager
async def browser(session_key, **connecting):
    async with (
        asyncio.timeout(150),
        aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, **connecting),
            headers={"Cookie": f"council_session={session_key}"},
        ) as client,
    ):
        yield client


async def watch(client, url, discussion_id, **options):
    socket = await client.ws_connect(f"{url}/d/{discussion_id}/live/", origin=url, **options)
    await socket.send_json({"has": {}})
    return socket


async def shown(socket, *texts):
    """Reads frames until they have held all of these."""
    heard = ""
    while not all(text in heard for text in texts):
        heard += await socket.receive_str()
