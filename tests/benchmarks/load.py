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
DEBATES = 100
TARGETS = {"lag": 250, "pages": 300, "memory": 500}
VIEWERS = 500
DISCUSSIONS, SETTLED_AFTER, AT_A_TIME = 2_000, 500, 8
TOO_SLOW = 4408


def show(title, crowd, targets):
    """Whether it kept up."""
    lags, lost = crowd.run().lags_and_losses()
    pages = percentile(crowd.page_seconds) * 1000
    report(f"{title}: p95 lag", percentile(lags), "ms", most=targets.get("lag"))
    report("  turns with text lost", lost, "", most=0)
    report("  pages meanwhile, p95", pages, "ms", most=targets.get("pages"))
    report("  the server's memory", crowd.megabytes, "MB", most=targets.get("memory"))
    report(f"  the server's cores, of {crowd.all_cores:.2f} in use", crowd.server_cores, "")
    return percentile(lags) <= TARGETS["lag"] and not lost


def until_it_lags(site, title, backends, counts):
    kept_up = 0
    for count in counts:
        targets = TARGETS if (count, backends) == (DEBATES, BOTH) else {}
        if not show(f"{count} debates {title}", Crowd(site, count, backends), targets):
            break
        kept_up = count
    report(f"The most of those that stayed within {TARGETS['lag']} ms", kept_up, "")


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
            report("Frames after which a viewer that stops reading is dropped", frames, "")
            show(f"{VIEWERS} viewers of one debate", Crowd(site, 1, BOTH, VIEWERS), {"lag": 300})
            until_it_lags(site, "on Anthropic and OpenAI", BOTH, (DEBATES, 125, 150, 200))
        with serving(folder / "google", environment(url, "google"), "google") as site:
            until_it_lags(site, "on Google", ("google",), (25, 50, DEBATES))
        with serving(folder / "lasting", environment(url, *BOTH), *BOTH) as site:
            memory(site)
