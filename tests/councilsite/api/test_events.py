import asyncio
import json
import threading
from unittest.mock import Mock

import pytest
from asgiref.sync import ThreadSensitiveContext, async_to_sync, sync_to_async
from django.contrib.auth.models import User
from django.test import AsyncClient
from django.utils import timezone

from councilsite.accounts.models import ApiToken
from councilsite.api import events, following, listeners
from councilsite.api.sse import EventWriter
from discussions import services
from discussions.live.hub import hub
from discussions.models import Access, Discussion, Turn
from tests.discussions.driving import discuss, propose
from tests.discussions.exports import samples

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(following, "FRAME_SECONDS", 0.005)
    monkeypatch.setattr(listeners, "CHECK_SECONDS", 0.05)


def parse(stream):
    blocks = [block.splitlines() for block in stream.split("\n\n") if block.startswith("event")]
    return [(name[7:], json.loads(data[6:])) for name, data in blocks]


def texts(heard):
    """What a client shows if it only ever empties and appends."""
    shown = {}
    for name, data in heard:
        if name == "turn_started":
            shown[data["turn"]] = ""
        elif name == "text":
            shown[data["turn"]] += data["text"]
    return shown


@async_to_sync
async def listen(caller, discussion, *steps):
    """To the end. Each step is a text to wait for, and what to do once it has come."""
    path, stream, waiting = f"/api/v1/discussions/{discussion.pk}/events", "", list(steps)
    response = await AsyncClient().get(path, headers=caller.headers)
    assert response["X-Accel-Buffering"] == "no"
    async with asyncio.timeout(20):
        async for chunk in response.streaming_content:
            stream += chunk.decode()
            if waiting and waiting[0][0] in stream:
                await sync_to_async(waiting.pop(0)[1])()
    return parse(stream)


def speaking(user, text):
    discussion = propose(user, from_command=False)
    fields = {"key": "k", "kind": "speech", "round": 1, "position": 1, "status": "running"}
    turn = discussion.turns.create(seat=discussion.seats.first(), text=text, **fields)
    return discussion, turn


def test_a_finished_discussion_is_replayed(api):
    discussion = discuss(api.user, councilors=["critic"], rounds=1)
    heard = listen(api, discussion)
    assert texts(heard) == {turn.pk: turn.text for turn in discussion.turns.all()}
    assert "critic" in [data["councilorId"] for name, data in heard if name == "turn_started"]
    assert heard[-1] == ("end", {"status": "complete", "stopReason": None})


def test_a_run_elsewhere_is_followed_by_its_checkpoints(api):
    discussion, turn = speaking(api.user, "One\n\nevent: end")
    heard = listen(
        api,
        discussion,
        ("One", lambda: Turn.objects.update(text=f"{turn.text} two")),
        ("two", lambda: services.stop(discussion)),
    )
    assert [data["text"] for name, data in heard if name == "text"] == [turn.text, " two"]
    assert [name for name, _ in heard][-2:] == ["turn_ended", "end"]
    assert heard[-1][1]["status"] == "stopped"


def test_a_run_here_is_followed_ahead_of_its_checkpoints(api, monkeypatch):
    discussion, turn = speaking(api.user, "One")
    turn.text = "One two"
    monkeypatch.setitem(hub.runs, discussion.pk, {turn.pk: turn})
    heard = listen(
        api,
        discussion,
        ("two", lambda: setattr(turn, "text", "One two three")),
        ("three", Discussion.objects.all().delete),
    )
    assert [data["text"] for name, data in heard if name == "text"] == ["One two", " three"]


@pytest.mark.parametrize("code", ["unauthorized", "not_found"])
def test_it_is_kept_alive_until_access_is_lost(api, other, monkeypatch, code):
    monkeypatch.setattr(events, "KEEP_ALIVE_SECONDS", 0)
    discussion, _ = speaking(api.user, "")
    services.share(discussion, other.user, Access.READ)
    lost = ApiToken.objects.all() if code == "unauthorized" else discussion.shares.all()
    name, data = listen(other, discussion, (": still here", lost.delete))[-1]
    assert (name, data["code"]) == ("error", code)


@pytest.mark.parametrize("loss", ["token", "account", "share", "group"])
def test_a_run_here_is_followed_without_reading_until_access_is_lost(api, other, monkeypatch, loss):
    monkeypatch.setattr(events, "KEEP_ALIVE_SECONDS", 0)
    discussion, turn = speaking(api.user, "One")
    monkeypatch.setitem(hub.runs, discussion.pk, {turn.pk: turn})
    group = other.user.groups.create(name="Legal")
    services.share(discussion, group if loss == "group" else other.user, Access.READ)
    reads = Mock(wraps=following._read)
    monkeypatch.setattr(following, "_read", reads)
    lose = {
        "token": ApiToken.objects.all().delete,
        "account": lambda: User.objects.filter(pk=other.user.pk).update(is_active=False),
        "share": lambda: services.share(discussion, other.user, Access.NONE),
        "group": other.user.groups.clear,
    }[loss]
    assert listen(other, discussion, (": still here\n\n" * 6, lose))[-1][0] == "error"
    assert reads.call_count == 3


def test_an_interjection_is_heard_before_the_run_takes_it_in(api, monkeypatch):
    monkeypatch.setattr(events, "KEEP_ALIVE_SECONDS", 0)
    discussion, turn = speaking(api.user, "One")
    monkeypatch.setitem(hub.runs, discussion.pk, {turn.pk: turn})
    fields = {"key": "i", "kind": "interjection", "round": 1, "position": 1, "status": "complete"}
    heard = listen(
        api,
        discussion,
        (": still here\n\n" * 4, lambda: discussion.turns.create(text="But", **fields)),
        ("But", Discussion.objects.all().delete),
    )
    assert list(texts(heard).values()) == ["One", "But"]


def test_only_the_owner_hears_why_it_stopped(api, other):
    reason = "Your budget of $7 is spent."
    discussion = samples.stored(api.user, status="stopped", stop_reason=reason, site_access=1)
    assert listen(api, discussion)[-1][1]["stopReason"] == reason
    assert "$7" not in listen(other, discussion)[-1][1]["stopReason"]


def test_a_stream_gives_back_the_thread_that_asgiref_keeps_for_its_request():
    """If this fails, asgiref has changed, and each open stream holds a thread again."""

    async def request():
        async with ThreadSensitiveContext():
            thread = await sync_to_async(threading.current_thread)()
            events._give_back_thread()
            thread.join(10)
            assert not thread.is_alive()
            assert await sync_to_async(lambda: "closed")() == "closed"

    asyncio.run(request())


def test_a_turn_that_starts_over_empties_its_text():
    writer, turn = EventWriter(), Turn(pk=1, status="running", text="A false start")

    def after(**changes):
        vars(turn).update(changes)
        return [
            (name, d.get("text") or d.get("content")) for name, d in parse(writer.turns([turn]))
        ]

    assert after() == [("turn_started", None), ("text", "A false start")]
    assert after() == []
    assert after(text="Me: Yes") == [("turn_started", None), ("text", "Me: Yes")]
    assert after(text="Yes", status="failed") == [("turn_ended", "Yes")]
    assert after() == []
    assert after(status="stopped") == [("turn_ended", "Yes")]
    retried = after(status="running", started_at=timezone.now(), text="Yes.")
    assert retried == [("turn_started", None), ("text", "Yes.")]
