"""Every form of the front page, a discussion's page and History, mishandled in each way."""

import json
import secrets

from tests.browser.forms import FormCase, FormChecks, query
from tests.browser.steps import press
from tests.browser.test_admin_discussion_forms import RUNNING, stored

DISCUSSIONS = "SELECT count(*) FROM discussions_discussion"
TURNS = "SELECT count(*) FROM discussions_turn WHERE discussion_id = '{id}'"
THIS = f"{DISCUSSIONS} WHERE id = '{{id}}'"
PAGE = "/d/{id}/"
HISTORY = "/history/?q={id}"
# The first round of a debate of one councilor, for each test to copy.
ORIGINAL = """
from django.contrib.auth.models import User
from tests.discussions.driving import discuss
owner = User.objects.get(username="owner")
discuss(owner, "The original", councilors=["creative"], mode="debate", rounds=1)
"""


def copy(site, table, where, **changes):
    names = [row[1] for row in query(site, f"PRAGMA table_info({table})")]
    names = [name for name in names if name != "id" or "id" in changes]
    columns = ", ".join(f'"{name}"' for name in names)
    values = ", ".join("?" if name in changes else f'"{name}"' for name in names)
    given = [changes[name] for name in names if name in changes]
    query(
        site, f"INSERT INTO {table} ({columns}) SELECT {values} FROM {table} WHERE {where}", *given
    )


def made(status, speech="complete", concluded=True, **fields):
    """Copies rows, because a process for each test would take seconds."""

    def prepare(site, n):
        find = "SELECT id FROM discussions_discussion WHERE topic = 'The original'"
        if not query(site, find):
            site.shell(ORIGINAL)
        [(original,)], pk = query(site, find), secrets.token_hex(6)
        row = {"id": pk, "thread": pk, "topic": "A copy", "status": status, **fields}
        copy(site, "discussions_discussion", f"id = '{original}'", **row)
        its = f"discussion_id = '{original}'"
        copy(site, "discussions_seat", its, discussion_id=pk)
        [(seat,)] = query(site, "SELECT min(id) FROM discussions_seat WHERE discussion_id = ?", pk)
        turn = {"discussion_id": pk, "seat_id": seat}
        copy(site, "discussions_turn", f"{its} AND kind = 'speech'", status=speech, **turn)
        if concluded:
            copy(site, "discussions_turn", f"{its} AND kind = 'conclusion'", **turn)
        return {"id": pk}

    return prepare


def opening(summary, button=None):
    def reveal(page, values):
        if page.locator("dialog:is([open], :popover-open)").count():
            return
        if summary and not page.locator("main details.menu[open]").count():
            page.get_by_text(summary, exact=True).click()
        if button:
            press(page, button)

    return reveal


finished, stopped = made("complete"), made("stopped", concluded=False)
failed = made("partial", speech="failed", concluded=False)
capped = made(
    "stopped",
    concluded=False,
    stop_reason="It would pass its cap of $0.01.",
    stored_options=json.dumps({"cost_cap": 0.01}),
)
CONCLUDED = f"{TURNS} AND kind = 'conclusion'"
TITLED = f"{THIS} AND title = '{{n}}'"


PICTURES = "SELECT count(*) FROM discussions_infographic WHERE discussion_id = '{id}'"


def running(site, n):
    """Nothing runs it, but its lease never lapses."""
    pk = stored(RUNNING, "running")(site, n)["pk"]
    query(site, "UPDATE discussions_discussion SET owner_id = 1 WHERE id = ?", pk)
    return {"id": pk}


def drawn(site, n):
    values = finished(site, n)
    site.shell(
        "from discussions.models import Infographic;"
        "from tests.discussions.exports.samples import png;"
        f"Infographic.objects.create(discussion_id={values['id']!r}, status='complete',"
        " media_type='image/png', image=png())"
    )
    return values


def with_a_panel(site, n):
    query(site, "DELETE FROM discussions_panel")
    site.shell(
        "from discussions.models import Panel;"
        f"Panel.objects.create(owner_id=1, name={n!r}, councilor_ids=['critic'])"
    )


def stalled(page, values):
    page.locator("[data-skip]").evaluate("offer => offer.hidden = false")


def control(button, route, prepare, shows="Complete", count=CONCLUDED, path=PAGE, **more):
    name = f"{route}: {button}" + " in History" * (path == HISTORY)
    more |= {"prepare": prepare, "posts_to": f"discussions:{route}"}
    return FormCase(name, path, button, shows, count, **more)


class TestDiscussionForms(FormChecks):
    cases = [
        FormCase(
            "start",
            "/",
            "Start the discussion",
            "Round 1",
            count=DISCUSSIONS,
            fields={"#topic": "Is {n} wise?"},
            repeatable=True,
        ),
        FormCase(
            "panel",
            "/?councilors=critic",
            "Save these councilors",
            "{n}",
            count="SELECT count(*) FROM discussions_panel",
            fields={"Name of the panel": "{n}"},
            prepare=lambda site, n: query(site, "DELETE FROM discussions_panel"),
            reveal=opening("Save as a panel"),
            posts_to="discussions:panels",
        ),
        FormCase(
            "follow-up",
            PAGE + "follow-up/",
            "Ask the follow-up",
            "Open that discussion",
            count=DISCUSSIONS,
            fields={"#topic": "And {n}?"},
            prepare=finished,
            repeatable=True,
        ),
        FormCase(
            "interjection",
            PAGE,
            "Interject",
            "Mind {n}.",
            count=TURNS,
            fields={"#words": "Mind {n}."},
            posts_to="discussions:interject",
            prepare=stopped,
            repeatable=True,
        ),
        control("Resume", "resume", stopped),
        control("Wrap up", "wrap_up", stopped),
        control("Resume with this cap", "resume", capped, fields={"New cap, $": "5"}),
        control("Retry this turn", "retry", failed),
        control("Stop", "stop", running, "Stopped", f"{THIS} AND stop_requested"),
        control(
            "Go on without them",
            "skip",
            running,
            "Running",
            f"{THIS} AND skipped_seats = '[1]'",
            reveal=stalled,
        ),
        control(
            "Draw an infographic",
            "infographic_create",
            finished,
            "Infographic",
            PICTURES,
            reveal=opening("More"),
            additive=True,
        ),
        control(
            "Draw an infographic",
            "infographic_create",
            finished,
            "A copy",
            PICTURES,
            HISTORY,
            reveal=opening("•••"),
            additive=True,
        ),
        control("Delete", "infographic_delete", drawn, "Complete", PICTURES),
        control("Delete", "infographic_delete", drawn, "A copy", PICTURES, HISTORY),
        control(
            "Can read",
            "share",
            finished,
            "Everyone",
            f"{THIS} AND site_access",
            reveal=opening(None, "Share"),
        ),
        control(
            "Forget the panel {n}",
            "panels",
            with_a_panel,
            "Save as a panel",
            "SELECT count(*) FROM discussions_panel",
            "/",
        ),
        control("Retry on this model", "retry", failed, reveal=opening(None, "Use another model…")),
        FormCase(
            "share",
            PAGE,
            "Add",
            "Remove",
            count="SELECT count(*) FROM discussions_share",
            fields={"Username or group": "member"},
            posts_to="discussions:share",
            prepare=finished,
            reveal=opening(None, "Share"),
        ),
        FormCase(
            "rename",
            PAGE,
            "Save",
            "{n}",
            count=TITLED,
            fields={"Title": "{n}"},
            posts_to="discussions:rename",
            prepare=finished,
            reveal=opening("More", "Rename"),
        ),
        FormCase(
            "delete",
            PAGE,
            "Delete",
            "Deleted",
            THIS,
            prepare=finished,
            reveal=opening("More"),
            posts_to="discussions:delete",
        ),
        FormCase(
            "rename in History",
            HISTORY,
            "Rename",
            "{n}",
            count=TITLED,
            fields={"Title": "{n}"},
            posts_to="discussions:rename",
            prepare=finished,
            reveal=opening("•••", "Rename…"),
        ),
        FormCase(
            "delete in History",
            HISTORY,
            "Delete…",
            "Deleted",
            count=THIS,
            prepare=finished,
            reveal=opening("•••"),
            posts_to="discussions:delete",
        ),
    ]
