"""Whether a server's memory stays flat over 2,000 short debates."""

import asyncio
import time

import psutil

from tests.benchmarks.crowd import SEATS
from tests.benchmarks.harness import report, stored
from tests.benchmarks.load import BOTH
from tests.benchmarks.talker import AT_ONCE, talking
from tests.benchmarks.visitor import panel, serving, visiting
from tests.loopback import environment

DISCUSSIONS, SETTLED_AFTER, AT_A_TIME = 2_000, 500, 8


async def megabytes_after(site, count):
    async def one_after_another(visitor):
        for number in numbers:
            councilors = panel(BOTH[number % 2], SEATS)
            await visitor.watch(
                await visitor.start(f"{number}? {AT_ONCE}", "debate", 1, councilors)
            )

    numbers = iter(range(count))
    async with asyncio.timeout(600), visiting(site) as visitor:
        await asyncio.gather(*(one_after_another(visitor) for _ in range(AT_A_TIME)))
    return psutil.Process(site.process.pid).memory_info().rss / 1e6


def memory(site):
    began = time.time()
    settled = asyncio.run(megabytes_after(site, SETTLED_AFTER))
    last = asyncio.run(megabytes_after(site, DISCUSSIONS - SETTLED_AFTER))
    query = "SELECT count(*) FROM discussions_discussion WHERE status = 'complete'"
    assert stored(site.home, query)[0][0] == DISCUSSIONS, site.log
    report(f"Memory after {SETTLED_AFTER} one-round debates with instant answers", settled, "MB")
    report(f"  after {DISCUSSIONS:,}", last, "MB", most=round(settled * 1.05))
    report("  debates a second", DISCUSSIONS / (time.time() - began), "")


def run(folder):
    with talking() as url, serving(folder, environment(url, *BOTH), *BOTH) as site:
        memory(site)
