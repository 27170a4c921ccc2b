"""The forms for decisions and outcomes, and the admin's for the team, mishandled in each way."""

from tests.browser.forms import FormCase, FormChecks

REVISIONS = (
    "SELECT count(*) FROM decisions_revision r JOIN decisions_decision d ON d.id = r.decision_id"
    " WHERE d.discussion_id = '{pk}'"
)
INVITATIONS = (
    "SELECT count(*) FROM decisions_invitation i JOIN decisions_poll p ON p.id = i.poll_id"
    " WHERE p.discussion_id = '{pk}'"
)
STORE = """
from django.contrib.auth.models import User
from decisions import comments, records
from tests.decisions.stored import advised
owner = User.objects.get(username="owner")
discussion = advised(owner)
records.record(discussion, owner, option="Raise")
comments.post(discussion, owner, "Too soon.")
print(discussion.pk)
"""


def decided(site, n):
    return {"pk": site.shell(STORE).strip()}


def opening(link, choice=None):
    def reveal(page, values):
        if not page.locator(".record-form").count():
            page.locator(link).click()
        if choice:
            page.locator(".record-form").get_by_label(choice).check()

    return reveal


class TestRecordForms(FormChecks):
    cases = [
        FormCase(
            "decision",
            "/d/{pk}/",
            "Save the decision",
            "History: 2 versions",
            count=REVISIONS,
            fields={"#record-reason": "{n}"},
            prepare=decided,
            reveal=opening("#to-decide"),
            edits=True,
            posts_to="decisions:decide",
        ),
        FormCase(
            "outcome",
            "/d/{pk}/",
            "Save the outcome",
            "History: 2 versions",
            count=REVISIONS,
            fields={"#record-outcome": "{n}"},
            prepare=decided,
            reveal=opening("#to-outcome", "Hold"),
            edits=True,
            posts_to="decisions:outcome",
        ),
        FormCase(
            "admin decision",
            "/admin/decisions/decision/in/{pk}/",
            "Save the decision",
            "Saved the decision",
            count=REVISIONS,
            fields={"Why": "{n}"},
            prepare=decided,
            edits=True,
            posts_to="admin:decisions_decision_act",
        ),
        FormCase(
            "admin poll",
            "/admin/decisions/poll/in/{pk}/",
            "Ask",
            "Asked 1 person",
            count=INVITATIONS,
            fields={"Whom to ask": "stranger"},
            prepare=decided,
            posts_to="admin:decisions_poll_act",
        ),
        FormCase(
            "admin comment",
            "/admin/decisions/comment/in/{pk}/",
            "Delete",
            "Deleted the comment",
            count="SELECT count(*) FROM decisions_comment WHERE discussion_id = '{pk}'",
            prepare=decided,
            posts_to="admin:decisions_comment_act",
        ),
    ]
