import json

from tests.browser.forms import FormCase, FormChecks, action, confirmed
from tests.discussions.history.old_files import old_file

ADMIN = "/admin/discussions/discussion/"
PAGE = ADMIN + "{pk}/change/"
ACT = "admin:discussions_discussion_act"
ROWS = "SELECT count(*) FROM discussions_discussion"
THIS = f"{ROWS} WHERE id = '{{pk}}'"
# Each belongs to a user of its own, so that none takes up the turn of another test's.
STORE = """
from django.contrib.auth.models import User
from tests.discussions.exports import samples
user = User.objects.create_user({n!r})
discussion = samples.{sample}
samples.say(discussion, 1, "Well", round=2, status={last_turn!r})
print(discussion.pk)
"""
RUNNING = "stored(user, status='running', on_server=True, heartbeat_at='2999-01-01T00:00Z')"


def stored(sample, last_turn="complete"):
    def prepare(site, n):
        return {"pk": site.shell(STORE.format(n=n, sample=sample, last_turn=last_turn)).strip()}

    return prepare


def choose_a_file(page, values):
    content = json.dumps(old_file(topic=values["n"])).encode()
    file = {"name": "old.json", "mimeType": "application/json", "buffer": content}
    page.locator("[name=uploads]").set_input_files(file)


class TestAdminDiscussionForms(FormChecks):
    cases = [
        FormCase(
            "start",
            f"{ADMIN}add/",
            "Start",
            "owned by owner",
            count=f"{ROWS} WHERE topic = '{{n}}'",
            fields={"Question": "{n}", "Rounds": "1"},
            repeatable=True,
        ),
        FormCase(
            "follow up",
            ADMIN + "{pk}/follow-up/",
            "Start",
            "What this follows",
            count=f"{ROWS} WHERE topic = '{{n}}'",
            fields={"Question": "{n}", "Rounds": "1"},
            prepare=stored("stored(user, site_access=3)"),
            repeatable=True,
        ),
        FormCase(
            "import",
            f"{ADMIN}import/",
            "Import",
            "1 imported",
            count=f"{ROWS} WHERE topic = '{{n}}'",
            reveal=choose_a_file,
        ),
        FormCase(
            "stop",
            PAGE,
            "Stop",
            "Asked it to stop",
            count=f"{THIS} AND stop_requested",
            prepare=stored(RUNNING),
            posts_to=ACT,
        ),
        FormCase(
            "stop selected",
            ADMIN + "?q={pk}",
            "Go",
            "Asked it to stop",
            f"{THIS} AND stop_requested",
            prepare=stored(RUNNING),
            reveal=action("stop"),
        ),
        FormCase(
            "delete selected",
            ADMIN + "?q={pk}",
            "Yes, I’m sure",
            "Successfully deleted",
            THIS,
            prepare=stored("stored(user)"),
            reveal=confirmed(action("delete_selected")),
        ),
        FormCase(
            "wrap up",
            PAGE,
            "Wrap up now",
            "Wrapping it up",
            f"{THIS} AND wrap_up",
            prepare=stored(RUNNING),
            posts_to=ACT,
        ),
        FormCase(
            "skip",
            PAGE,
            "Go on without The Strategist",
            "Going on without",
            count=f"{THIS} AND skipped_seats = '[1]'",
            prepare=stored(RUNNING, "running"),
            posts_to=ACT,
        ),
        FormCase(
            "resume",
            PAGE,
            "Resume",
            "Resumed it",
            count=f"{THIS} AND status != 'stopped'",
            fields={"Cost cap, $": "5"},
            prepare=stored("stored(user, status='stopped')"),
            posts_to=ACT,
        ),
        FormCase(
            "retry",
            PAGE,
            "Retry",
            "Retrying the turn",
            count=f"{THIS} AND notices LIKE '%sonnet%'",
            fields={"Model": "claude-sonnet-4-5"},
            prepare=stored("stored(user, status='partial')", "failed"),
            posts_to=ACT,
        ),
        FormCase(
            "delete",
            ADMIN + "{pk}/delete/",
            "Yes, I’m sure",
            "Deleted the discussion",
            count=THIS,
            prepare=stored("stored(user)"),
        ),
    ]
