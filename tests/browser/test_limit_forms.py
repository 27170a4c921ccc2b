from tests.browser.forms import FormCase, FormChecks, action, confirmed, query
from tests.browser.test_account_forms import person

ADMIN = "/admin/billing/allowance/"
USAGE = "/settings/usage/?person={user}"
THEIRS = "SELECT count(*) FROM billing_allowance WHERE user_id = {user}"
SAVED = f"{THEIRS} AND monthly_budget = {{number}}"
BUDGET = {"Monthly budget": "{number}"}


def limited(site, n):
    user = person(site, n)["pk"]
    made = "INSERT INTO billing_allowance (user_id, unknown_price) VALUES (?, 10) RETURNING id"
    return {"user": user, "pk": query(site, made, user)[0][0]}


def unlimited(site, n):
    return {"user": person(site, n)["pk"]}


class TestLimitForms(FormChecks):
    cases = [
        FormCase(
            "save", USAGE, "Save limits", "Saved", SAVED, BUDGET, prepare=unlimited, edits=True
        ),
        FormCase("remove", USAGE, "Use the default limits", "usual", THEIRS, prepare=limited),
        FormCase(
            "admin: add",
            ADMIN + "add/?user={user}",
            "Save",
            "was added",
            SAVED,
            BUDGET,
            prepare=unlimited,
        ),
        FormCase(
            "admin: change",
            ADMIN + "{pk}/change/",
            "Save",
            "was changed",
            SAVED,
            BUDGET,
            prepare=limited,
            edits=True,
        ),
        FormCase(
            "admin: delete",
            ADMIN + "{pk}/delete/",
            "Yes, I’m sure",
            "was deleted",
            THEIRS,
            prepare=limited,
        ),
        FormCase(
            "admin: delete selected",
            ADMIN + "?q={n}",
            "Yes, I’m sure",
            "Successfully deleted",
            THEIRS,
            prepare=limited,
            reveal=confirmed(action("delete_selected")),
        ),
    ]
