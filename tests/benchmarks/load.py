"""One `council serve` under load. A debate is 3 streams of 50 tokens/s, plus its secretary.

OpenAI is spoken to through Chat Completions, as it is at any address but its own. The provider
and the viewers share the machine with the server.
"""

import asyncio
import time

import psutil
from aiohttp import WSMsgType

from tests.benchmarks.crowd import SEATS, Crowd
from tests.benchmarks.harness import percentile, report, stored
from tests.benchmarks.talker import AT_ONCE, talking
from tests.benchmarks.visitor import panel, serving, visiting
from tests.loopback import environment

BOTH = ("anthropic", "openai")
DEBATES, MORE_DEBATES = 100, (150, 200, 300)
MOST_LAG = 250
VIEWERS = 500
DISCUSSIONS, SETTLED_AFTER, AT_A_TIME = 2_000, 500, 8
TOO_SLOW = 4408


def show(title, crowd, most=MOST_LAG):
    """Whether it kept up."""
    lags, lost = crowd.run().lags_and_losses()
    report(f"{title}: p95 lag", percentile(lags), "ms", most=most)
    report("  turns with text lost", lost, "", most=0)
    report("  pages meanwhile, p95", percentile(crowd.page_seconds) * 1000, "ms", most=300)
    report("  the server's memory", crowd.megabytes, "MB", most=500)
    report(f"  the server's cores, of {crowd.all_cores:.2f} in use", crowd.server_cores, "")
    return percentile(lags) <= MOST_LAG and not lost


def debates(site):
    kept_up = 0
    for count in (DEBATES, *MORE_DEBATES):
        if not show(f"{count} debates, half Anthropic and half OpenAI", Crowd(site, count, BOTH)):
            break
        kept_up = count
    report(f"The most debates tried that stayed within {MOST_LAG} ms", kept_up, "", least=DEBATES)


async def frames_until_dropped(site):
    async with visiting(site) as visitor:
        pk = await visitor.start("Is anyone there?", "debate", 2, panel("anthropic", SEATS))
        async with visitor.socket(pk) as socket:
            await visitor.watch(pk)
            frames = 0
            while (message := await socket.receive(5)).type == WSMsgType.TEXT:
                frames += 1
    assert message.data == TOO_SLOW, message
    return frames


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
    with talking() as url:
        with serving(folder / "busy", environment(url, *BOTH), *BOTH) as site:
            frames = asyncio.run(frames_until_dropped(site))
            report("A viewer that stops reading is dropped after", frames, "frames")
            show(f"{VIEWERS} viewers of one debate", Crowd(site, 1, BOTH, VIEWERS), most=300)
            debates(site)
        with serving(folder / "google", environment(url, "google"), "google") as site:
            show(f"{DEBATES} debates on Google", Crowd(site, DEBATES, ("google",)))
        with serving(folder / "lasting", environment(url, *BOTH), *BOTH) as site:
            memory(site)
