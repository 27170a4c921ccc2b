import pytest
from playwright.sync_api import expect

from tests.browser.forms import FormCase, FormChecks, action, confirmed, query
from tests.browser.steps import assert_accessible, expect_status, speeches, start
from tests.decisions.notifications.receivers import hook_server
from tests.loopback import Answer

PAGE = "/settings/notifications/"
ADMIN = "/admin/decisions/webhook/"
HOOKS = "SELECT count(*) FROM decisions_webhook"
UNREAD = "SELECT count(*) FROM decisions_notification WHERE NOT read AND discussion_id = '{pk}'"
OWNER = """
from django.contrib.auth.models import User
from decisions.models import Webhook
from decisions.notifications import webhooks
from discussions.team import team
from tests.discussions.exports.samples import stored
owner = User.objects.get(username="owner")
Webhook.objects.all().delete()
"""


@pytest.fixture(autouse=True)
def receiver(site):
    with hook_server() as site.receiver:
        yield
        site.shell(OWNER)


def address(site, n):
    return {"url": site.receiver.url}


def webhook(site, n):
    site.shell(f"{OWNER}webhooks.add(owner, {site.receiver.url!r}, '')")
    return {"pk": query(site, "SELECT id FROM decisions_webhook")[0][0]}


def finished(site, n):
    code = "pk = stored(owner).pk; team().runs_ended([pk], 'complete', ''); print(pk)"
    return {"pk": site.shell(OWNER + code).strip()}


class TestNotificationForms(FormChecks):
    cases = [
        FormCase(
            "e-mail",
            PAGE,
            "Save",
            "Saved",
            "SELECT count(*) FROM decisions_mailbox WHERE address = '{n}@example.com'",
            {"E-mail address": "{n}@example.com"},
            edits=True,
        ),
        FormCase(
            "add a webhook",
            PAGE,
            "Add webhook",
            "Signing secret",
            HOOKS,
            {"Webhook address": "{url}"},
            prepare=address,
        ),
        FormCase(
            "test a webhook",
            PAGE,
            "Send a test to 127.0.0.1",
            "The test reached",
            lambda site: len(site.receiver.requests),
            prepare=webhook,
            repeatable=True,
            posts_to="decisions:test_webhook",
        ),
        FormCase(
            "remove a webhook",
            PAGE,
            "Remove 127.0.0.1",
            "is removed",
            HOOKS,
            prepare=webhook,
            posts_to="decisions:remove_webhook",
        ),
        FormCase(
            "mark all as read",
            "/inbox/",
            "Mark all as read",
            "Marked as read",
            UNREAD,
            prepare=finished,
            posts_to="decisions:mark_read",
        ),
        FormCase(
            "admin: delete",
            ADMIN + "{pk}/delete/",
            "Yes, I’m sure",
            "was deleted",
            HOOKS,
            prepare=webhook,
        ),
        FormCase(
            "admin: delete selected",
            ADMIN,
            "Yes, I’m sure",
            "Successfully deleted",
            HOOKS,
            prepare=webhook,
            reveal=confirmed(action("delete_selected")),
        ),
    ]


def test_a_run_is_news_only_to_an_owner_who_did_not_see_it_end(site, visit, loopback):
    loopback.script = lambda call: Answer("A few words and then some more.", hold_after=2)
    page = start(visit("owner"), "freeform")
    pk = page.url.split("/")[-2]
    expect(speeches(page).first).to_be_visible()
    page.evaluate("Object.defineProperty(document, 'hidden', {value: true, configurable: true})")
    loopback.script = lambda call: None
    loopback.release()
    expect_status(page, "Complete")
    assert query(site, UNREAD.format(pk=pk)) == [(1,)]
    inbox = visit("owner", "/inbox/", viewport={"width": 320, "height": 640})
    expect(inbox.locator(".unread").first).to_contain_text("The council has finished")
    assert inbox.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert_accessible(inbox)
    with page.expect_response("**/seen/"):
        page.evaluate(
            "delete document.hidden; document.dispatchEvent(new Event('visibilitychange'))"
        )
    assert query(site, UNREAD.format(pk=pk)) == [(0,)]
