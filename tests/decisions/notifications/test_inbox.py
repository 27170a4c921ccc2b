from datetime import date, timedelta

import pytest
from django.db import transaction
from django.utils import timezone

from decisions import comments, polls
from decisions.models import Decision, Notification
from decisions.notifications import causes, inbox
from discussions import services
from discussions.engine import leases
from discussions.models import Access, Status
from tests.councilsite.api.conftest import Caller
from tests.decisions.notifications.conftest import finish, titles
from tests.discussions.exports.samples import stored


def test_an_invitation_tells_each_person_once_and_not_its_sender(discussion, owner, member):
    for _ in range(2):
        polls.invite(discussion, [member, owner])
    assert titles(member) == ["owner asks for your view on “Pricing”"]
    assert titles(owner) == []


def test_the_question_never_stands_in_for_a_title(owner, member):
    polls.invite(stored(owner), [member])
    assert titles(member) == ["owner asks for your view on an untitled discussion"]


def test_a_cause_that_is_rolled_back_tells_nobody(discussion, member):
    with transaction.atomic():
        polls.invite(discussion, [member])
        transaction.set_rollback(True)
    assert not Notification.objects.exists()


def test_mentions_and_replies(discussion, owner, member, stranger):
    services.share(discussion, member, Access.COMMENT)
    first = comments.post(discussion, owner, "@member @stranger @owner Raise it.").comment
    comments.post(discussion, member, "No.", reply_to=first.pk)
    comments.post(discussion, member, "Never, @owner.", reply_to=first.pk)
    comments.post(discussion, owner, "Pity.", reply_to=first.pk)
    assert titles(member) == ["owner mentioned you in “Pricing”"]
    assert titles(owner) == [
        "member mentioned you in “Pricing”",
        "member replied to your comment in “Pricing”",
    ]
    assert not Notification.objects.filter(user=stranger).exists()
    assert inbox.notifications(member).get().get_absolute_url() == first.get_absolute_url()
    comments.delete(discussion, owner, first.pk)
    assert titles(member) == []


def test_a_mention_does_not_show_who_has_answered_an_anonymous_poll(discussion, people):
    ada, bo, *_ = people
    polls.invite(discussion, people, anonymous=True)
    polls.give_view(discussion, ada, "Raise", 70)
    comments.post(discussion, ada, "@bo your turn")
    assert titles(bo)[0] == "Someone mentioned you in “Pricing”"


@pytest.mark.parametrize(
    ("status", "reason", "on_server", "told"),
    [
        (Status.COMPLETE, "", True, ["The council has finished “T”"]),
        (Status.PARTIAL, "", True, ["The council has finished “T”"]),
        (Status.FAILED, "", True, ["The council could not finish “T”"]),
        (Status.STOPPED, "Its cap.", True, ["The council was stopped before finishing “T”"]),
        (Status.STOPPED, "", True, []),
        (Status.QUEUED, "", True, []),
        (Status.COMPLETE, "", False, []),
    ],
)
def test_the_end_of_a_run(owner, status, reason, on_server, told):
    queued = stored(owner, title="T", status=Status.QUEUED)
    leases.acquire(queued.pk, on_server=on_server).release(status, reason)
    assert titles(owner) == told


def test_a_review_is_announced_once_for_each_date_however_late(discussion, owner):
    def reminders_after(**change):
        Decision.objects.update(**change)
        causes.reviews_due()
        causes.reviews_due()
        return len(titles(owner))

    Decision.objects.create(discussion=discussion, option="Raise")
    today = timezone.localdate()
    assert reminders_after(review_on=today + timedelta(days=2)) == 0
    assert reminders_after(review_on=date(2020, 1, 1)) == 1
    assert reminders_after(review_on=today) == 2
    assert reminders_after(review_on=date(2021, 1, 1), reviewed_at=timezone.now()) == 2
    assert titles(owner)[0] == "It is time to review your decision in “Pricing”"


def test_one_for_a_discussion_that_is_no_longer_shared_is_hidden(discussion, member):
    polls.invite(discussion, [member])
    assert inbox.unread_label(member) == "1"
    services.share(discussion, member, Access.NONE)
    assert (titles(member), inbox.unread_label(member)) == ([], "")


def test_deleting_the_discussion_deletes_them(discussion, member):
    polls.invite(discussion, [member])
    services.delete(discussion)
    assert not Notification.objects.exists()


def test_the_count_is_cheap_and_has_a_ceiling(discussion, owner, django_assert_num_queries):
    with django_assert_num_queries(1):
        assert inbox.unread_label(owner) == ""
    rows = (Notification(user=owner, discussion=discussion, kind="finished") for _ in range(101))
    Notification.objects.bulk_create(rows)
    with django_assert_num_queries(2):
        assert inbox.unread_label(owner) == "99+"


def test_older_ones_are_on_the_next_page(client, discussion, owner):
    rows = (Notification(user=owner, discussion=discussion, kind="finished") for _ in range(51))
    oldest, *_ = Notification.objects.bulk_create(rows)
    client.force_login(owner)
    before = client.get("/inbox/", {"before": "x"}).context["older_than"]
    assert [row for row, _ in client.get("/inbox/", {"before": before}).context["rows"]] == [oldest]


def test_marking_all_read_spares_what_came_after_the_page(client, discussion, owner):
    services.rename(discussion, "<b>Pricing</b>")
    finish(discussion)
    client.force_login(owner)
    page = client.get("/inbox/")
    assert "&lt;b&gt;Pricing" in page.text
    finish(discussion)
    client.post(f"/inbox/read/{page.context['newest_unread']}/")
    assert [row.read for row in inbox.notifications(owner)] == [False, True]


def test_seeing_a_discussion_reads_only_ones_own_about_it(client, discussion, owner, member):
    polls.invite(discussion, [member])
    finish(discussion)
    finish(stored(owner))
    client.force_login(owner)
    assert client.post(f"/d/{discussion.pk}/seen/").json() == {"unread": "1"}
    assert inbox.unread_label(member) == "1"


def test_the_api_lists_and_marks_ones_own(discussion, owner, member):
    polls.invite(discussion, [member])
    api = Caller(member)
    (item,) = api.get("notifications").json()["items"]
    assert (item["kind"], item["url"]) == ("invitation", f"http://testserver/d/{discussion.pk}/")
    assert Caller(owner).get("notifications").json() == {"count": 0, "items": []}
    Caller(owner).post("notifications/read", {"through": item["id"]})
    assert api.get("notifications", unread=True).json()["count"] == 1
    assert api.post("notifications/read", {"through": item["id"]}).status_code == 204
    assert api.get("notifications", unread=True).json()["count"] == 0
