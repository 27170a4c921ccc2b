"""A debate as a chat model and over MCP, with every model call taking 2 s. Medians of three."""

import asyncio
import sys
import time
from contextlib import asynccontextmanager
from statistics import median

import openai
from mcp import Client, StdioServerParameters
from mcp.client.oauth import BearerAuth

from tests.benchmarks.discuss import CALL, RUNS, TOPIC
from tests.benchmarks.harness import provider, report
from tests.benchmarks.visitor import panel, serving
from tests.site import MANAGE

ROUNDS = 3
DEBATE = {"rounds": ROUNDS, "councilors": panel("anthropic", 4)}


@asynccontextmanager
async def as_a_model(site, token, *, stream):
    async def ask():
        reply = await sdk.chat.completions.create(
            model="council/debate",
            messages=[{"role": "user", "content": TOPIC}],
            extra_body={"council": DEBATE},
            stream=stream,
        )
        last = [chunk async for chunk in reply][-1] if stream else reply
        assert last.choices[0].finish_reason == "stop"

    async with openai.AsyncOpenAI(base_url=f"{site.url}/openai/v1", api_key=token) as sdk:
        await sdk.models.list()
        yield ask


@asynccontextmanager
async def as_a_tool(client):
    async def ask():
        result = await client.call_tool("convene", {"topic": TOPIC, "mode": "debate", **DEBATE})
        assert result.structured_content["status"] == "complete", result

    async with client:
        await client.call_tool("list_discussions", {})
        yield ask


async def measure(way_in, runs):
    """Seconds from asking to having the answer, in a client that is already running."""
    seconds = []
    async with way_in as ask:
        for _ in range(runs):
            began = time.perf_counter()
            await ask()
            seconds.append(time.perf_counter() - began)
    return median(seconds)


def run(folder, call=CALL, runs=RUNS):
    path = (ROUNDS + 1) * call
    with (
        provider(call) as loopback,
        serving(folder, loopback.environment("anthropic"), "anthropic") as site,
    ):
        token = site.bearer["Authorization"].split()[1]
        variables = site.environment | {"COUNCIL_SERVER": site.url, "COUNCIL_TOKEN": token}
        relay = StdioServerParameters(
            command=sys.executable, args=[MANAGE[1], "mcp"], env=variables
        )
        for name, way_in in {
            "/openai/v1, streamed": as_a_model(site, token, stream=True),
            "/openai/v1, plain": as_a_model(site, token, stream=False),
            "/mcp": as_a_tool(Client(f"{site.url}/mcp", auth=BearerAuth(token))),
            "`council mcp` with COUNCIL_SERVER": as_a_tool(Client(relay)),
        }.items():
            seconds = asyncio.run(measure(way_in, runs))
            report(f"Debate, 4 seats × 3 rounds, through {name}", seconds, most=1.05 * path)
            report(f"  beyond the critical path of {path:g} s", (seconds / path - 1) * 100, "%")
