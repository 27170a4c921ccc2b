"""The forms of a poll and of comments, mishandled in each way."""

from tests.browser.forms import FormCase, FormChecks
from tests.browser.test_discussion_forms import PAGE, finished

POLLS = "SELECT count(*) FROM decisions_poll WHERE discussion_id = '{id}'"
COMMENTS = "SELECT count(*) FROM decisions_comment WHERE discussion_id = '{id}'"
IN_POLL = (
    "SELECT count(*) FROM decisions_{table} JOIN decisions_poll poll ON poll.id = poll_id "
    "WHERE discussion_id = '{{id}}'"
)
TEAM = """
from django.contrib.auth.models import User
from decisions import comments, polls
from discussions.models import Discussion
discussion, member = Discussion.objects.get(pk={id!r}), User.objects.get(username="member")
polls.invite(discussion, [member])
comments.post(discussion, discussion.owner, "A first thought.")
"""


def asked(site, n):
    values = finished(site, n)
    site.shell(TEAM.format(**values))
    return values


def unfolded(page, values):
    page.locator("#inviting").evaluate("details => details.open = true")


def accepting(page, values):
    page.evaluate("window.confirm = () => true")


def case(name, button, shows, count, prepare=asked, **more):
    more |= {"prepare": prepare, "posts_to": f"decisions:{name}"}
    return FormCase(name, PAGE, button, shows, count, **more)


class TestTeamForms(FormChecks):
    cases = [
        case(
            "invite",
            "Ask",
            "0 of 1 answered",
            POLLS,
            finished,
            fields={"Whom to ask": "member"},
            reveal=unfolded,
        ),
        case(
            "close",
            "Close the poll",
            "The poll is closed.",
            f"{POLLS} AND closed_at IS NOT NULL",
            reveal=accepting,
        ),
        case(
            "give_view",
            "Give my view",
            "1 of 1 answered",
            IN_POLL.format(table="stance"),
            fields={"Your answer, in a few words": "{n}"},
            user="member",
        ),
        case(
            "decline",
            "Decline",
            "1 declined",
            IN_POLL.format(table="invitation") + " AND state = 'declined'",
            user="member",
        ),
        case(
            "comment",
            "Comment",
            "Mind {n}.",
            COMMENTS,
            fields={"Your comment": "Mind {n}."},
            repeatable=True,
        ),
        case("delete_comment", "Delete comment", "Comments", COMMENTS, reveal=accepting),
    ]
