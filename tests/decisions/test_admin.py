"""Decisions, polls and comments in the admin."""

import pytest

from decisions import comments, polls, records
from decisions.models import Comment, Decision, Poll
from discussions import services
from discussions.models import Access, Discussion
from tests.decisions.conftest import SECRET
from tests.decisions.stored import advised

KINDS = ("decision", "poll", "comment")


def page(kind, discussion):
    return f"/admin/decisions/{kind}/in/{discussion.pk}/"


@pytest.fixture
def private(owner, member, people, client):
    """A member's discussion with an anonymous poll. The superuser is signed in."""
    client.force_login(owner)
    discussion = advised(member)
    polls.invite(discussion, people, anonymous=True)
    for person in (member, *people[:2]):
        polls.give_view(discussion, person, "Raise", 70, SECRET)
    comments.post(discussion, people[0], SECRET)
    records.record(discussion, member, option=SECRET, reason=SECRET)
    return discussion


@pytest.mark.parametrize("kind", KINDS)
def test_a_list_shows_no_private_words_and_a_page_is_noted(private, client, kind):
    address = f"/admin/decisions/{kind}/"
    listed = client.get(address)
    assert SECRET not in listed.text
    assert client.get(address, {"q": SECRET}).context["cl"].result_count == 0
    assert not private.admin_readings.exists()
    [row] = listed.context["cl"].result_list
    assert SECRET in client.get(f"{address}{row.pk}/change/", follow=True).text
    assert private.admin_readings.get().username == "owner"


def test_an_anonymous_poll_stays_anonymous_to_a_superuser(private, client):
    shown = client.get(page("poll", private)).text
    assert "(answered)" not in shown
    assert shown.count("Someone") == 3
    poll = client.get(f"/admin/discussions/discussion/{private.pk}/export.json").json()["poll"]
    assert not any(view["yours"] for view in poll["stances"])


def test_a_superuser_who_has_yet_to_answer_sees_no_view(owner, member, client):
    client.force_login(owner)
    polls.invite(discussion := advised(member), [owner, member])
    polls.give_view(discussion, member, "Raise", 70, SECRET)
    records.record(discussion, member, option=SECRET)
    assert [client.get(page(kind, discussion)).status_code for kind in KINDS] == [403, 200, 403]
    assert SECRET not in client.get(page("poll", discussion)).text


def test_a_superuser_does_all_that_the_owner_can(owner, member, stranger, client):
    client.force_login(owner)
    discussion = advised(member)
    comment = comments.post(discussion, member, "Oops.").comment
    chosen = client.get("/admin/decisions/decision/add/", {"discussion": discussion.pk})
    assert chosen.url == page("decision", discussion)
    for kind, sent in (
        ("poll", {"people": "stranger"}),
        ("poll", {"act": "close"}),
        ("decision", {"act": "decision", "version": 0, "option": "Hold"}),
        ("decision", {"act": "outcome", "version": 1, "right_option": "Raise"}),
        ("comment", {"comment": comment.pk}),
    ):
        assert client.post(page(kind, discussion) + "act/", sent).status_code == 302
    assert Poll.objects.get().invitations.get().user == stranger
    assert (Decision.objects.get().right_option, Decision.objects.get().recorded_by) == (
        "Raise",
        owner,
    )
    assert not Comment.objects.exists()


def test_other_staff_see_only_what_is_shared_and_change_nothing(private, stranger, client):
    stranger.is_staff = True
    stranger.save()
    client.force_login(stranger)
    assert [client.get(page(kind, private)).status_code for kind in KINDS] == [404] * 3
    services.share(private, stranger, Access.TAKE_PART)
    sent = {"act": "close", "version": 1, "option": "Cut", "comment": Comment.objects.get().pk}
    statuses = [client.post(page(kind, private) + "act/", sent).status_code for kind in KINDS]
    assert statuses == [403, 403, 400]


def test_deleting_a_user_works_and_tells_neither_words_nor_who_answered(private, people, client):
    records.record_outcome(private, private.owner, right_option="Raise")
    answered, silent = (f"/admin/auth/user/{people[n].pk}/delete/" for n in (1, 3))
    counts = [dict(client.get(each).context["model_count"]) for each in (answered, silent)]
    assert counts[0] == counts[1]
    address = f"/admin/auth/user/{private.owner_id}/delete/"
    shown = client.get(address).text
    assert SECRET not in shown
    assert "answered" not in shown
    client.post(address, {"post": "yes"})
    assert not Discussion.objects.exists()


def test_deleting_a_discussion_works(private, client):
    client.post(f"/admin/discussions/discussion/{private.pk}/delete/", {"post": "yes"})
    assert not Decision.objects.exists()


def test_deleting_a_user_does_not_tell_who_has_yet_to_answer(private, people, client):
    for person in (people[3], private.owner):
        shown = client.get(f"/admin/auth/user/{person.pk}/delete/").text
        assert "Invitation" in shown
        assert "blindfold" not in shown.lower()
