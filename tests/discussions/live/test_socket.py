import asyncio
import re

import pytest
from asgiref.sync import sync_to_async
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.utils.html import escape

from councillib.providers.gateway import Gateway
from discussions import services
from discussions.engine.events import TurnStarted, TurnWaiting
from discussions.engine.runner import Runner
from discussions.grants import grant
from discussions.live import hub as hub_module
from discussions.live import room as room_module
from discussions.live import stream as stream_module
from discussions.live.hub import hub
from discussions.live.viewer import NOT_FOUND, SIGNED_OUT, TOO_SLOW
from discussions.models import Access, Discussion, Share
from tests.discussions.driving import propose
from tests.discussions.live.watching import watching, with_hub
from tests.loopback import Answer

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def discussion(owner, member, loopback, monkeypatch):
    """The owner's, shared with the member to read. Its first speaker pauses after three words."""
    monkeypatch.setattr(hub_module, "SURVEY_SECONDS", 0.01)
    monkeypatch.setattr(hub_module, "FRAME_SECONDS", 0.01)
    monkeypatch.setattr(room_module, "FRAME_SECONDS", 0.01)
    loopback.use("anthropic")
    loopback.queue(Answer("Words so far and the rest.\n\nMore.", hold_after=3))
    discussion = propose(owner, rounds=1, councilors=["creative"], from_command=False)
    services.share(discussion, member, Access.READ)
    return discussion


async def run_here(discussion):
    async with Gateway() as gateway:
        with hub.broadcasting(discussion.pk) as sink:
            await Runner(gateway, on_server=True).run(discussion.pk, sink)


async def run_elsewhere(discussion):
    async with Gateway() as gateway:
        await Runner(gateway, on_server=False).run(discussion.pk, lambda event: None)


@pytest.mark.parametrize("runner", [run_here, run_elsewhere])
@with_hub
async def test_early_and_late_viewers_see_the_same(discussion, owner, member, loopback, runner):
    async with watching(discussion, owner) as early:
        await early.until(lambda: early.layout)
        run = asyncio.create_task(runner(discussion))
        await early.until(lambda: early.shows("Words so far"))
        async with watching(discussion, member) as late:
            await late.until(lambda: late.texts)
            assert [*late.texts.values()] == [*early.texts.values()] == ["Words so far"]
            loopback.release()
            await run
            await early.until(lambda: 'data-phase="ended"' in early.parts["status"])
            await late.until(lambda: 'data-phase="ended"' in late.parts["status"])
    assert (early.access, late.access) == ("own", "read")
    assert late.shows("Words so far and the rest.")
    assert list(early.layout) == list(late.layout)
    assert early.numbers == list(range(early.numbers[0], early.numbers[-1] + 1))


@with_hub
async def test_a_page_is_not_sent_the_parts_that_it_has(discussion, owner, loopback, client):
    loopback.release()
    await run_here(discussion)
    await client.aforce_login(owner)
    html = (await sync_to_async(client.get)(discussion.get_absolute_url())).text
    has = dict(re.findall(r'id="([\w-]+)" data-version="(\w+)"', html))
    async with watching(discussion, owner, has={**has, "status": "old"}) as page:
        await page.until(lambda: page.layout)
    assert set(page.layout) == set(has)
    assert set(page.parts) == {"status"}


@with_hub
async def test_nothing_is_rendered_for_nobody(discussion, loopback, monkeypatch):
    rendered = []
    monkeypatch.setattr(stream_module, "render_markdown", rendered.append)
    monkeypatch.setattr(room_module, "parts_of", rendered.append)
    loopback.release()
    await run_here(discussion)
    assert loopback.calls
    assert not rendered


@with_hub
async def test_strangers_and_other_sites_get_nothing(discussion, owner, stranger):
    visitors = [
        (stranger, "http://localhost", NOT_FOUND),
        (None, "http://localhost", SIGNED_OUT),
        (owner, "http://localhost:9", "refused"),
        (owner, "null", "refused"),
    ]
    for user, origin, code in visitors:
        async with watching(discussion, user, origin) as page:
            assert await page.closing() == code
            assert not page.numbers
            assert not hub.rooms


# Straight to the database, with no signal: all that this process would see of another's change.
REVOCATIONS = {
    "unshared": (
        lambda: grant(Discussion.objects.get(), Share.objects.get().user, Access.NONE),
        NOT_FOUND,
    ),
    "deleted": (lambda: Discussion.objects.all().delete(), NOT_FOUND),
    "signed out": (lambda: Session.objects.all().delete(), SIGNED_OUT),
    "deactivated": (lambda: User.objects.update(is_active=False), SIGNED_OUT),
    "new password": (lambda: User.objects.update(password="!"), SIGNED_OUT),
}


@pytest.mark.parametrize("how", REVOCATIONS)
@with_hub
async def test_a_revoked_socket_is_closed(discussion, member, how):
    revoke, code = REVOCATIONS[how]
    async with watching(discussion, member) as page:
        await page.until(lambda: page.layout)
        await sync_to_async(revoke)()
        assert await page.closing() == code
        assert not hub.rooms


@with_hub
async def test_leaving_a_group_closes_its_pages(discussion, stranger):
    group = await stranger.groups.acreate(name="Legal")
    await sync_to_async(services.share)(discussion, group, Access.READ)
    async with watching(discussion, stranger) as page:
        await page.until(lambda: page.access == "read")
        await stranger.groups.aclear()
        assert await page.closing() == NOT_FOUND


@with_hub
async def test_a_reader_made_a_participant_is_told(discussion, member):
    async with watching(discussion, member) as page:
        await page.until(lambda: page.access == "read")
        await sync_to_async(services.share)(discussion, member, Access.TAKE_PART)
        await sync_to_async(services.interject)(discussion, member, "A <b>word</b>.")
        await page.until(lambda: page.access == "take_part" and page.shows("A &lt;b&gt;word"))


@with_hub
async def test_only_a_viewer_that_stops_reading_is_dropped(discussion, owner, member, monkeypatch):
    monkeypatch.setattr(room_module, "MOST_UNREAD_FRAMES", 3)
    async with watching(discussion, owner) as reading, watching(discussion, member) as stalled:
        await stalled.until(lambda: stalled.layout)
        for title in ("Title A", "Title B", "Title C", "Title D", "Title E"):
            await sync_to_async(services.rename)(discussion, title)
            await reading.until(lambda title=title: reading.shows(title))
            await reading.say({"seen": reading.numbers[-1]})
        assert await stalled.closing() == TOO_SLOW


@with_hub
async def test_nonsense_closes_the_socket(discussion, owner):
    async with watching(discussion, owner) as page:
        await page.say(["seen"])
        assert await page.closing() == 4400


@with_hub
async def test_a_long_transcript_comes_in_frames_that_daphne_accepts(discussion, owner):
    for number in range(30):
        await sync_to_async(services.interject)(discussion, owner, f"{number} " + "<" * 9000)
    async with watching(discussion, owner) as page:
        await page.until(lambda: page.layout)
    assert sum(map(len, page.parts.values())) > 2**20
    assert len(page.numbers) > 5


@with_hub
async def test_one_huge_turn_comes_in_frames_that_daphne_accepts(discussion, owner):
    text = '😀"\\' * 300_000
    await discussion.turns.acreate(
        key="a", kind="interjection", round=1, position=0, status="complete", text=text
    )
    async with watching(discussion, owner) as page:
        await page.until(lambda: page.layout)
    assert page.shows(escape(text))
    assert max(page.sizes) < 2**20


@with_hub
async def test_why_it_stopped_goes_to_the_owners_socket_alone(discussion, owner, member):
    async with watching(discussion, owner) as own, watching(discussion, member) as early:
        for page in (own, early):
            await page.until(lambda page=page: page.layout)
        await Discussion.objects.aupdate(status="stopped", stop_reason="The budget of $7 is spent.")
        async with watching(discussion, member) as late:
            for page in (own, early, late):
                await page.until(lambda page=page: "reason" in (page.layout or ()))
    assert [page.shows("$7") for page in (own, early, late)] == [True, False, False]
    assert early.shows("Its owner can see why.")


@with_hub
async def test_a_viewer_who_arrives_during_a_wait_is_told_of_it(discussion, owner):
    turn = await discussion.turns.acreate(
        key="a", kind="speech", round=1, position=0, status="running"
    )
    with hub.broadcasting(discussion.pk) as sink:
        sink(TurnStarted(turn))
        sink(TurnWaiting(turn.pk, "waiting for Google", 60))
        async with watching(discussion, owner) as page:
            await page.until(lambda: page.waits)
    [wait] = page.waits
    assert wait["waiting"] == "waiting for Google"
    assert 0 < wait["seconds"] < 60
