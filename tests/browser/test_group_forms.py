from tests.browser.forms import FormCase, FormChecks
from tests.browser.test_account_forms import GROUPS, group, person

PAGE = "/accounts/groups/{pk}/"
MEMBERS = "SELECT count(*) FROM auth_user_groups WHERE group_id = {pk}"


def group_and_person(site, n):
    person(site, n)
    return group(site, n)


class TestGroupForms(FormChecks):
    cases = [
        FormCase(
            "make",
            "/accounts/groups/",
            "Make a group",
            "Add its members",
            GROUPS,
            {"Name": "{n}"},
            repeatable=True,
        ),
        FormCase(
            "add",
            PAGE,
            "Add",
            "They are in",
            MEMBERS,
            {"Add people": "{n}"},
            prepare=group_and_person,
        ),
        FormCase("delete", PAGE + "delete/", "Delete", "Deleted", GROUPS, prepare=group),
    ]
