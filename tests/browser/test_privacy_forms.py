import pytest

from tests.browser.forms import FormCase, FormChecks, action, confirmed, query

ADDRESSES = "SELECT count(*) FROM billing_ownaddress"
RULES = "SELECT count(*) FROM billing_privacyrule"
REQUIRED = f"{RULES} WHERE local_only"
SURE = "Yes, I’m sure"


@pytest.fixture(autouse=True)
def _leave_no_rules(site):
    yield
    for table in ("ownaddress", "privacyrule"):
        query(site, f"DELETE FROM billing_{table}")


def inserted(site, table, sql, *values):
    query(site, f"INSERT INTO {table} {sql}", *values)
    return {"pk": query(site, f"SELECT max(id) FROM {table}")[0][0]}


def address(site, n):
    return inserted(site, "billing_ownaddress", "(url) VALUES (?)", f"https://{n}.example.com")


def group(site, n):
    return inserted(site, "auth_group", "(name) VALUES (?)", n)


def rule(site, n):
    columns = "(group_id, local_only, backends) VALUES (?, 0, '[\"ollama\"]')"
    return inserted(site, "billing_privacyrule", columns, group(site, n)["pk"])


def require(page, values):
    page.get_by_label("Require local only").check()


def marking(name, path, button, shows):
    fields = {"#id_url": "https://{n}.example.com"}
    return FormCase(name, path, button, shows, ADDRESSES, fields, repeatable=True)


def requiring(name, path, button, shows, **options):
    return FormCase(name, path, button, shows, REQUIRED, reveal=require, **options)


def deletions(model, count, prepare):
    path = f"/admin/billing/{model}/"
    return [
        FormCase(
            f"admin: delete {model}",
            path + "{pk}/delete/",
            SURE,
            "was deleted",
            count,
            prepare=prepare,
        ),
        FormCase(
            f"admin: delete selected {model}",
            path,
            SURE,
            "Successfully deleted 1",
            count,
            prepare=prepare,
            reveal=confirmed(action("delete_selected")),
        ),
    ]


class TestPrivacyForms(FormChecks):
    cases = [
        marking("mark an address", "/settings/privacy/", "Mark as our own", "Marked https://{n}"),
        marking("admin: mark an address", "/admin/billing/ownaddress/add/", "Save", "was added"),
        FormCase(
            "remove a mark",
            "/settings/privacy/",
            "Remove https://{n}.example.com",
            "is no longer marked",
            ADDRESSES,
            prepare=address,
            posts_to="settings_app:unmark",
        ),
        requiring("the site's rule", "/settings/privacy/site/", "Save rule", "Saved the rule"),
        requiring(
            "a group's rule",
            "/settings/privacy/groups/{pk}/",
            "Save rule",
            "Saved the rule",
            prepare=group,
        ),
        requiring("admin: new rule", "/admin/billing/privacyrule/add/", "Save", "was added"),
        requiring(
            "admin: edit rule",
            "/admin/billing/privacyrule/{pk}/change/",
            "Save",
            "was changed",
            prepare=rule,
        ),
        *deletions("ownaddress", ADDRESSES, address),
        *deletions("privacyrule", RULES, rule),
    ]
