from tests.browser.forms import FormCase, FormChecks, action, confirmed

ADMIN = "/admin/discussions/evaluation/"
ROWS = "SELECT count(*) FROM discussions_evaluation WHERE name = '{n}.csv'"
CSV = b"question,answer\nHow many?,2\n"
STORE = """
from pathlib import Path
from councillib.owner import site_owner
from discussions.evaluation import attachments, cases, plan, services
from discussions.start.options import Options
read = cases.read_cases({csv!r}, "q.csv")
made = plan.make_plan(site_owner(), Path("{n}.csv"), read, attachments.among([]), Options())
print(services.store(made).pk)
"""


def stored(site, n):
    return {"pk": site.shell(STORE.format(n=n, csv=CSV)).strip()}


def choose_a_file(page, values):
    file = {"name": f"{values['n']}.csv", "mimeType": "text/csv", "buffer": CSV}
    page.locator("[name=file]").set_input_files(file)


class TestAdminEvaluationForms(FormChecks):
    cases = [
        FormCase(
            "upload",
            f"{ADMIN}add/",
            "See the estimate",
            "Estimate for 1 question",
            ROWS,
            reveal=choose_a_file,
        ),
        FormCase(
            "start",
            ADMIN + "{pk}/change/",
            "Start",
            "of 1 question finished",
            f"{ROWS} AND status != 'ready'",
            prepare=stored,
            posts_to="admin:discussions_evaluation_act",
        ),
        FormCase(
            "delete selected",
            ADMIN,
            "Yes, I’m sure",
            "Successfully deleted",
            ROWS,
            prepare=stored,
            reveal=confirmed(action("delete_selected")),
        ),
        FormCase(
            "delete",
            ADMIN + "{pk}/delete/",
            "Yes, I’m sure",
            "deleted successfully",
            ROWS,
            prepare=stored,
        ),
    ]
