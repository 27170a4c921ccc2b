"""One `council serve` under load. A debate is 3 streams of 50 tokens/s, plus its secretary.

`openai` speaks Chat Completions here, and `responses` is a connection that uses Responses. The
provider and the viewers share the machine with the server.
"""

import asyncio
import json

from aiohttp import WSMsgType

from councillib.providers.defaults import DEFAULT_MODELS
from tests.benchmarks.crowd import SEATS, Crowd
from tests.benchmarks.harness import percentile, report
from tests.benchmarks.talker import talking
from tests.benchmarks.visitor import panel, serving, visiting
from tests.loopback import environment
from tests.loopback.server import KEYS

BOTH = ("anthropic", "openai")
ALL_BUT_GOOGLE = (*BOTH, "responses")
TARGETS = {"lag": 250, "pages": 300, "memory": 500}
VIEWERS = 500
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


def until_it_keeps_up(site, title, backends, counts):
    for count in counts:
        targets = TARGETS if count == 100 else {"lag": TARGETS["lag"]}
        if show(f"{count} debates {title}", Crowd(site, count, backends), targets):
            break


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


def add_responses(home, url):
    home.mkdir(parents=True)
    connection = {
        "baseUrl": f"{url}/v1",
        "apiKey": KEYS["openai"],
        "model": DEFAULT_MODELS["openai"],
        "useResponses": True,
    }
    (home / "config.json").write_text(json.dumps({"backends": {"responses": connection}}))


def run(folder):
    with talking() as url:
        add_responses(folder / "home", url)
        with serving(folder, environment(url, *BOTH), *ALL_BUT_GOOGLE) as site:
            frames = asyncio.run(frames_until_dropped(site))
            report("Frames after which a viewer that stops reading is dropped", frames, "")
            show(f"{VIEWERS} viewers of one debate", Crowd(site, 1, BOTH, VIEWERS), {"lag": 300})
            show("100 debates on Anthropic and Chat", Crowd(site, 100, BOTH), TARGETS)
            until_it_keeps_up(site, "on Anthropic, Chat and Responses", ALL_BUT_GOOGLE, (200, 150))
        with serving(folder / "google", environment(url, "google"), "google") as site:
            until_it_keeps_up(site, "on Google", ("google",), (100, 50))
