"""Walks every way in as an invited person who has not answered, and finds no view."""

import pytest
from asgiref.sync import sync_to_async
from django.core.management import CommandError, call_command
from django.urls import NoReverseMatch, get_resolver, reverse

from councilsite.mcp.outcome import outcome
from decisions import comments, polls
from discussions import access, history, services
from discussions.errors import BlindError
from discussions.live.viewer import BLINDFOLDED
from discussions.models import Access
from tests.councilsite.api.conftest import Caller
from tests.decisions.conftest import SECRET
from tests.discussions.exports import samples
from tests.discussions.live.watching import watching, with_hub
from tests.routes import routes

pytestmark = pytest.mark.django_db(transaction=True)
FORMATS = ("md", "json", "html", "pdf", "docx")


@pytest.fixture
def thread(decided, owner, people):
    """Puts the secret in a view, a comment and a follow-up, and shares them with everyone."""
    polls.invite(decided, people)
    polls.give_view(decided, people[1], "Raise", 90, SECRET)
    comments.post(decided, people[1], f"@ada {SECRET}")
    follow_up = samples.following(decided, title=SECRET)
    samples.say(follow_up, 1, SECRET)
    for each in (decided, follow_up):
        services.share(each, None, Access.TAKE_PART)
    return decided, follow_up


def addresses(discussion):
    known = {
        "turn_id": discussion.turns.first().pk,
        "source_id": 1,
        "app_label": "discussions",
        **dict.fromkeys(("pk", "id", "object_id"), discussion.pk),
    }
    for name, parameters in routes(get_resolver().url_patterns):
        for format in FORMATS if "format" in parameters else [""]:
            for values in (known | {"format": format}, {"format": format, "app_label": "auth"}):
                try:
                    yield reverse(name, kwargs={key: values.get(key, 1) for key in parameters})
                except NoReverseMatch:
                    continue


def walk(client, user, thread):
    """Returns the addresses that give the secret away."""
    client.force_login(user)
    caller, leaks = Caller(user), set()
    tried = sorted({address for each in thread for address in addresses(each)})
    searches = [f"{path}?q={SECRET[:-1]}" for path in tried if thread[0].pk not in path]
    exports = [f"/api/v1/discussions/{thread[0].pk}?format={each}" for each in FORMATS]
    # Searches go first: the admin echoes an id that it was asked for, on the page after.
    for address in (*filter(is_a_list, searches), *tried, *exports):
        if address.endswith("/events") and not access.is_blind(user, thread[0]):
            continue
        response = (caller.client if address.startswith("/api/") else client).get(address)
        assert response.status_code < 500, address
        body = b"" if response.streaming else response.content
        assert not (response.streaming and address.endswith("/events")), address
        if SECRET.encode() in body or (
            b"?q=" in address.encode() and thread[0].pk.encode() in body
        ):
            leaks.add(address)
    return leaks


def is_a_list(address):
    return any(
        word in address for word in ("history/?", "decision", "discussions?", "discussion/?")
    )


@pytest.mark.slow
@pytest.mark.parametrize("is_superuser", [False, True])
def test_no_route_shows_a_view_until_the_person_has_answered(client, thread, people, is_superuser):
    ada = people[0]
    ada.is_staff = ada.is_superuser = is_superuser
    ada.save()
    assert walk(client, ada, thread) == set()
    if not is_superuser:
        # The same walk finds the secret as soon as it may be seen.
        polls.decline(thread[0], ada)
        assert len(walk(client, ada, thread)) > 10


def test_no_command_or_tool_shows_a_view(thread, people):
    ada = people[0]
    assert list(history.find(ada)) == [thread[0]]
    assert not history.find(ada, SECRET)
    for discussion in thread:
        with pytest.raises(BlindError):
            outcome(ada, discussion.pk)
        with pytest.raises(CommandError, match="your own view first"):
            call_command("history", discussion.pk, "--user", "ada")


@with_hub
async def test_a_socket_is_refused_and_an_open_one_is_closed(thread, people, member):
    async with watching(thread[0], people[0]) as page:
        assert await page.closing() == BLINDFOLDED
        assert not page.parts
    async with watching(thread[1], member) as page:
        await page.until(lambda: page.layout)
        await sync_to_async(polls.invite)(thread[0], [member])
        assert await page.closing() == BLINDFOLDED
