"""Discussions in `council serve`, with every model call taking 2 s. Medians of three."""

import asyncio
import time
from statistics import median

from tests.benchmarks.discuss import CALL, RUNS, TOPIC
from tests.benchmarks.harness import VERDICT, call_behind, provider, report, stored
from tests.benchmarks.visitor import heard_turns, panel, serving, shown_turns, visiting

DEBATE = {"topic": TOPIC, "mode": "debate", "rounds": 3, "councilors": panel("anthropic", 4)}
VERDICT_MODE = {**DEBATE, "mode": "verdict", "rounds": 2, "councilors": []}
MOST_SECONDS = 8.4
MOST_MILLISECONDS = 150


async def in_a_page(site, question):
    """As a browser does: the form, the page that it leads to, and that page's socket."""
    async with visiting(site) as visitor:
        began = time.time()
        discussion_id = await visitor.start(**question)
        await visitor.open(f"/d/{discussion_id}/")
        frames = await visitor.watch(discussion_id)
    return frames[-1][0] - began, shown_turns(frames)


async def in_the_api(site, question):
    async with visiting(site) as visitor:
        began = time.time()
        started = await visitor.session.post(
            "/api/v1/discussions", json=question, headers=site.bearer
        )
        pieces = await visitor.listen((await started.json())["id"])
    return pieces[-1][0] - began, heard_turns(pieces)


def first_word_lags(turns, calls):
    """Milliseconds, for each turn that was shown as it streamed."""
    for turn in turns.values():
        if turn.final and turn.streamed.strip():
            verdicts = (call for call in calls if call.answer == VERDICT)
            call = call_behind(turn.final, calls) or next(verdicts)
            yield (turn.pieces[0][0] - call.first_words_at) * 1000


def measure(follow, site, loopback, question, runs=RUNS):
    """Seconds from the click to the final state, and each turn's first words."""
    seconds, lags = [], []
    for _ in range(runs):
        loopback.calls.clear()
        whole, turns = asyncio.run(follow(site, question))
        seconds.append(whole)
        lags += first_word_lags(turns, loopback.calls)
    statuses = stored(site.home, "SELECT DISTINCT status FROM discussions_discussion")
    assert [status for (status,) in statuses] == ["complete"], site.log
    return median(seconds), lags


def run(folder):
    with provider(CALL) as loopback:
        variables = loopback.environment("anthropic")
        with serving(folder / "usual", variables, "anthropic") as site:
            seconds = {}
            for name, follow, question in (
                ("Debate, 4 seats × 3 rounds", in_a_page, DEBATE),
                ("Verdict", in_a_page, VERDICT_MODE),
                ("The debate through the API's events", in_the_api, DEBATE),
            ):
                seconds[name], lags = measure(follow, site, loopback, question)
                report(f"{name}: click to finish", seconds[name], most=MOST_SECONDS)
                report("  first words, from the provider's sending: median", median(lags), "ms")
                report(f"  the slowest of {len(lags)}", max(lags), "ms", most=MOST_MILLISECONDS)
        with serving(
            folder / "serial", variables | {"COUNCIL_MAX_CALLS": "1"}, "anthropic"
        ) as site:
            serial, _ = measure(in_a_page, site, loopback, DEBATE, runs=1)
            report(f"The debate's {len(loopback.calls)} calls, one at a time", serial)
