"""Standing background and related decisions, from Settings to a discussion's sources."""

from playwright.sync_api import expect

from tests.browser.forms import FormCase, FormChecks, action, confirmed, query
from tests.browser.steps import assert_accessible, expect_status, press

SETTINGS, ADMIN = "/settings/background/", "/admin/decisions/background/"
ALL = "SELECT count(*) FROM decisions_background"
SAYING = f"{ALL} WHERE text = '{{n}}'"
DECIDED = """
from django.contrib.auth.models import User
from decisions import background, records
from discussions.models import Discussion
owner = User.objects.get(username="owner")
background.save(owner, "We are 12.")
for topic in ("Lease a warehouse?", "Rebrand the bakery?"):
    discussion = Discussion.objects.create(owner=owner, topic=topic, status="complete")
    records.record(discussion, owner, option="Go ahead")
"""


def none(site, n):
    query(site, "DELETE FROM decisions_background")


def the_sites(site, n):
    none(site, n)
    return {
        "pk": query(site, "INSERT INTO decisions_background (text) VALUES ('Old') RETURNING id")[0][
            0
        ]
    }


def edit(name, path, button, field, prepare):
    shows = "The background"
    return FormCase(name, path, button, shows, SAYING, {field: "{n}"}, prepare=prepare, edits=True)


class TestBackgroundForms(FormChecks):
    cases = [
        edit("own background", SETTINGS, "Save my background", "#id_own-text", none),
        edit("site background", SETTINGS, "Save the site’s background", "#id_site-text", the_sites),
        edit("change background", ADMIN + "{pk}/change/", "Save", "Text", the_sites),
        FormCase(
            "add background",
            ADMIN + "add/",
            "Save",
            "was added",
            ALL,
            {"Text": "{n}"},
            prepare=none,
        ),
        FormCase(
            "delete background",
            ADMIN + "{pk}/delete/",
            "Yes, I’m sure",
            "was deleted",
            ALL,
            prepare=the_sites,
        ),
        FormCase(
            "delete backgrounds",
            ADMIN,
            "Yes, I’m sure",
            "Successfully deleted",
            ALL,
            prepare=the_sites,
            reveal=confirmed(action("delete_selected")),
        ),
    ]


def test_a_ticked_decision_outlives_further_typing_and_reaches_the_council(site, visit, loopback):
    site.shell(DECIDED)
    page = visit("owner")
    page.locator("#topic").fill("Another warehouse?")
    page.get_by_role("checkbox", name="Lease a warehouse?").check()
    page.get_by_label("Text of Lease a warehouse?").fill("We leased one in Leeds.")
    page.locator("#topic").fill("A second bakery?")
    expect(page.locator("#related strong")).to_have_text(
        ["Lease a warehouse?", "Rebrand the bakery?"]
    )
    expect(page.get_by_role("checkbox", name="Include my background")).not_to_be_checked()
    assert_accessible(page)
    page.locator("[name=mode][value=freeform]").check()
    press(page, "Start the discussion")
    expect_status(page, "Complete")
    sent = "".join(call.system + call.prompt for call in loopback.calls)
    assert "We leased one in Leeds." in sent
    assert "Rebrand" not in sent
    assert "We are 12." not in sent
