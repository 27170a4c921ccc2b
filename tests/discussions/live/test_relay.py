"""Two processes' relays, joined by the in-memory layer."""

import asyncio

import pytest
from channels.layers import get_channel_layer

from discussions.live import relay as relay_module
from discussions.live.background import beside
from discussions.live.relay import GROUP, Relay
from tests.discussions.driving import propose
from tests.discussions.live.watching import watching, with_hub

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def turn(owner, loopback, settings, monkeypatch):
    """Being spoken in another process, which never stores its text."""
    settings.COUNCIL_REDIS_URL = "in memory"
    settings.CHANNEL_LAYERS = {"default": {"BACKEND": "channels.layers.InMemoryChannelLayer"}}
    monkeypatch.setattr(relay_module, "PATIENCE_SECONDS", 0.2)
    loopback.use("anthropic")
    discussion = propose(owner, from_command=False)
    return discussion.turns.create(key="k", kind="speech", round=1, position=1, status="running")


@with_hub
async def test_text_crosses_over_and_survives_an_outage(turn, owner, monkeypatch):
    worker = Relay({turn.discussion_id: {turn.pk: turn}}, {}, lambda discussion_id: None)
    layer, lost = get_channel_layer(), asyncio.Event()

    async def refuse(group, message):
        lost.set()
        raise ConnectionError

    async with beside(worker.publish(), worker.listen()):
        turn.text = "Before"
        await asyncio.sleep(0.15)
        assert len(layer.groups[GROUP]) == 2
        async with watching(turn.discussion, owner) as page:
            await page.until(lambda: page.texts.get(turn.pk) == "Before")
            with monkeypatch.context() as outage:
                outage.setattr(layer, "group_send", refuse)
                turn.text += " during"
                await lost.wait()
            turn.text += " after"
            await page.until(lambda: page.texts[turn.pk] == "Before during after")
            turn.text = "Again"
            await page.until(lambda: page.texts[turn.pk] == "Again")
