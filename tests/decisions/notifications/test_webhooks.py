from datetime import timedelta

import pytest
import standardwebhooks
from asgiref.sync import async_to_sync
from django.utils import timezone

from councillib import http
from councillib.errors import CouncilError
from decisions import polls
from decisions.models import Delivery, Webhook
from decisions.notifications import deliveries, inbox, webhooks
from discussions import services
from discussions.models import Access
from settings_app.keys.encryption import key_path
from tests.decisions.notifications.conftest import SITE, deliver, finish

PAGE = "/settings/notifications/"
HOOKS = f"{PAGE}webhooks/"


@pytest.fixture
def secret(owner, hook):
    return webhooks.add(owner, hook.url, SITE)


@pytest.fixture
def members_hook(member, hook, monkeypatch):
    """A member's webhook, while the receiver's address passes for a public one."""
    monkeypatch.setattr(http, "is_public", lambda address: address == "127.0.0.1")
    webhooks.add(member, hook.url, SITE)
    return hook


def test_a_request_is_signed_and_a_title_cannot_mention_or_link(hook, secret, discussion):
    services.rename(discussion, "<!channel> R&D <https://example.org|é>")
    finish(discussion)
    deliver()
    body, link = standardwebhooks.Webhook(secret).verify(*hook.requests[0]), f"{SITE}/d/"
    assert body["text"] == (
        f"<{link}{discussion.pk}/|The council has finished "
        "“&lt;!channel&gt; R&amp;D &lt;https://example.org|é&gt;”>"
    )
    assert (body["type"], body["data"]["discussion"]) == ("finished", discussion.pk)
    assert b"Quentin" not in hook.requests[0][0]


def test_retries_keep_their_id_back_off_and_end(hook, secret, discussion):
    hook.status = 503
    finish(discussion)
    waits = []
    while Delivery.objects.exists():
        deliver()
        waits += [row.due_at - timezone.now() for row in Delivery.objects.all()]
        assert deliveries.due() == []
    assert waits == sorted(waits)
    assert timedelta(hours=22) < sum(waits, timedelta()) < timedelta(hours=24)
    assert (len(hook.ids), len(set(hook.ids))) == (10, 1)
    assert Webhook.objects.get().error == "The site answered 503."


@pytest.mark.parametrize("status", [200, 503])
def test_a_job_that_runs_twice_sends_once(hook, secret, discussion, status):
    hook.status = status
    finish(discussion)
    deliver()
    async_to_sync(deliveries.attempt)(hook.ids[0])
    assert len(hook.requests) == 1


def test_a_backlog_takes_one_place(members_hook, secret, discussion, member):
    for _ in range(deliveries.AT_ONCE + 1):
        finish(discussion)
    polls.invite(discussion, [member])
    Delivery.objects.update(due_at=timezone.now())
    assert len(deliveries.due()) == 2


@pytest.mark.parametrize("page_rows", [1, 3, 200])
def test_a_sweep_takes_each_receivers_first_and_puts_retries_last(
    secret, discussion, monkeypatch, page_rows
):
    monkeypatch.setattr(deliveries, "PAGE_ROWS", page_rows)
    finish(discussion)
    sample, now = Delivery.objects.get(), timezone.now()
    Delivery.objects.all().delete()

    def waiting(webhook, attempts, age):
        return Delivery.objects.create(
            notification=sample.notification,
            webhook_id=webhook,
            attempts=attempts,
            due_at=now - timedelta(seconds=age),
        ).pk

    retry = waiting(1, attempts=1, age=900)
    waiting(2, attempts=1, age=800)
    backlog = [waiting(2, attempts=0, age=700 - n) for n in range(deliveries.AT_ONCE)]
    mails = [waiting(None, attempts=0, age=600 - n) for n in range(deliveries.AT_ONCE)]
    first = [backlog[0], *mails[: deliveries.MAILS_AT_ONCE]]
    assert [due.subject for due in deliveries.due()] == [*first, retry]
    others = [waiting(3 + n, attempts=0, age=500 - n) for n in range(deliveries.AT_ONCE)]
    assert [due.subject for due in deliveries.due()] == [*first, *others][: deliveries.AT_ONCE]


def test_a_run_that_its_owner_saw_end_is_not_sent(hook, secret, discussion, owner):
    finish(discussion)
    assert deliveries.due() == []
    inbox.mark_seen(owner, discussion.pk)
    deliver()
    assert hook.requests == []


@pytest.mark.parametrize("loss", ["unshared", "deactivated", "removed"])
def test_access_is_checked_at_delivery(members_hook, discussion, member, loss):
    polls.invite(discussion, [member])
    if loss == "unshared":
        services.share(discussion, member, Access.NONE)
    elif loss == "deactivated":
        member.is_active = False
        member.save()
    else:
        Webhook.objects.all().delete()
    deliver()
    assert (members_hook.requests, Delivery.objects.count()) == ([], 0)


def test_a_member_cannot_add_a_private_address(member, hook):
    with pytest.raises(CouncilError, match="private or local"):
        webhooks.add(member, hook.url, SITE)


def test_an_address_that_turns_private_is_not_reached(
    members_hook, discussion, member, monkeypatch
):
    polls.invite(discussion, [member])
    monkeypatch.setattr(http, "is_public", lambda address: False)
    deliver()
    assert members_hook.requests == []
    assert "private or local" in Webhook.objects.get().error


def test_former_staff_reach_only_public_addresses(hook, secret, discussion, owner):
    finish(discussion)
    owner.is_staff = False
    owner.save()
    deliver()
    assert hook.requests == []


def test_a_redirect_is_not_followed(members_hook):
    members_hook.status = 307
    assert "redirects" in webhooks.send_test(Webhook.objects.select_related("user").get())
    assert len(members_hook.requests) == 1


def test_a_silent_receiver_times_out(hook, secret, discussion, monkeypatch):
    monkeypatch.setattr(http, "POST_SECONDS", 0.05)
    hook.answering.clear()
    finish(discussion)
    deliver()
    assert "too long" in Webhook.objects.get().error


def test_a_lost_key_is_explained(hook, secret, discussion):
    key_path().unlink()
    finish(discussion)
    deliver()
    assert Webhook.objects.get().error == webhooks.UNREADABLE


def test_the_address_and_secret_are_shown_once_and_stored_encrypted(client, owner, hook):
    client.force_login(owner)
    secret = client.post(PAGE, {"url": hook.url}).context["secret"]
    page = client.post(f"{HOOKS}{Webhook.objects.get().pk}/test/", follow=True).text
    assert "The test reached 127.0.0.1" in page
    standardwebhooks.Webhook(secret).verify(*hook.requests[0])
    admin = client.get(f"/admin/decisions/webhook/{Webhook.objects.get().pk}/change/").text
    assert "127.0.0.1" in admin
    kept = page + admin + str(Webhook.objects.values().get())
    assert secret not in kept
    assert "private-path" not in kept


@pytest.mark.parametrize("url", ["ftp://host/", "hooks", "http://", "http://a:x/", "http://a b/"])
def test_a_bad_address_is_refused(owner, url):
    with pytest.raises(CouncilError, match="whole http"):
        webhooks.add(owner, url, SITE)


def test_no_twins_and_no_more_than_five(owner, hook, secret):
    with pytest.raises(CouncilError, match="already"):
        webhooks.add(owner, hook.url, SITE)
    for number in range(4):
        webhooks.add(owner, f"{hook.url}{number}", SITE)
    with pytest.raises(CouncilError, match="Remove one"):
        webhooks.add(owner, f"{hook.url}-more", SITE)


def test_nobody_else_can_test_remove_or_list_one(client, member, hook, secret):
    member.is_staff = True
    member.save()
    client.force_login(member)
    for action in ("test", "remove"):
        client.post(f"{HOOKS}{Webhook.objects.get().pk}/{action}/")
    assert (hook.requests, Webhook.objects.count()) == ([], 1)
    assert client.get("/admin/decisions/webhook/").context["cl"].result_count == 0
