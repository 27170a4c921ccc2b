"""Runs discussions in this process, against the loopback provider."""

import asyncio
import re

from asgiref.sync import async_to_sync, sync_to_async

from councillib.providers.gateway import Gateway
from discussions import services
from discussions.engine.events import TurnStarted
from discussions.engine.runner import Runner
from discussions.start.options import Options
from discussions.start.prepare import prepare
from discussions.start.proposal import Proposal

TOPIC = "Should we adopt microservices?"


def propose(user=None, topic=TOPIC, **given):
    """Takes the fields of `Options` and of `Proposal` together."""
    rest = {name: value for name, value in given.items() if name not in vars(Options())}
    proposal = Proposal(topic, Options.of(given), **{"from_command": True, **rest})
    return services.start(prepare(user, proposal))


@async_to_sync
async def _run(discussions, events, when, then):
    async with asyncio.timeout(30), Gateway() as gateway:
        runner = Runner(gateway, on_server=False)
        runs = asyncio.gather(*(runner.run(each.pk, events.append) for each in discussions))
        if when:
            while not (when() or runs.done()):  # noqa: ASYNC110
                await asyncio.sleep(0.005)
            await sync_to_async(then)()
        await runs


def run(*discussions, when=None, when_turn=None, then=None):
    """Runs them to their end and returns the events.

    `then` is called once `when` holds, or once `when_turn` holds of a turn that has started.
    """
    events = []

    def has_started():
        return any(isinstance(each, TurnStarted) and when_turn(each.turn) for each in events)

    when = has_started if when_turn else when
    _run(discussions, events, when, then)
    for discussion in discussions:
        discussion.refresh_from_db()
    return events


def discuss(user=None, topic=TOPIC, **options):
    discussion = propose(user, topic, **options)
    run(discussion)
    return discussion


def conclusion(discussion):
    return discussion.turns.get(kind="conclusion")


def asked(loopback, name):
    """The calls made for the starter or role of this name."""
    return [call for call in loopback.calls if re.search(f"^You are the {name}", call.system, re.M)]
