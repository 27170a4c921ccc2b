import pytest

from tests.browser.forms import FormCase, FormChecks, action, query

EDITS = "SELECT count(*) FROM decisions_briefedit WHERE text = '{n}'"
LINKS = "SELECT count(*) FROM decisions_brieflink"
BRIEF = "/d/{pk}/brief/"
ADMIN = "/admin/decisions/brieflink/"
PREPARE = """
from django.contrib.auth.models import User
from tests.decisions.briefs.samples import advised, link
discussion = advised(User.objects.get(username="owner"), title={n!r})
link(discussion)
"""


@pytest.fixture(autouse=True)
def _leave_no_links(site):
    yield
    query(site, "DELETE FROM decisions_brieflink")


def sent(site, n):
    site.shell(PREPARE.format(n=n))
    [(link, pk)] = query(site, "SELECT max(id), discussion_id FROM decisions_brieflink")
    return {"pk": pk, "link": link}


class TestBriefForms(FormChecks):
    cases = [
        FormCase(
            "edit the brief",
            f"{BRIEF}edit/",
            "Save",
            "Saved the brief",
            EDITS,
            {"#id_risks-text": "{n}"},
            prepare=sent,
            edits=True,
        ),
        FormCase(
            "make a link",
            BRIEF,
            "Make a link",
            "Your link for {n}",
            LINKS,
            {"For": "{n}"},
            prepare=sent,
            repeatable=True,
            posts_to="decisions:make_brief_link",
        ),
        FormCase(
            "revoke a link",
            BRIEF,
            "Revoke",
            "no longer works",
            LINKS,
            prepare=sent,
            posts_to="decisions:revoke_brief_link",
        ),
        FormCase(
            "admin: revoke links",
            ADMIN,
            "Go",
            "Links revoked: 1",
            LINKS,
            prepare=sent,
            reveal=action("revoke", "link"),
        ),
        FormCase(
            "admin: delete a link",
            ADMIN + "{link}/delete/",
            "Yes, I’m sure",
            "deleted successfully",
            LINKS,
            prepare=sent,
        ),
    ]
