"""The forms that choose, keep and add to a panel, in the portal and the admin."""

import pytest
from playwright.sync_api import expect

from tests.browser.forms import FormCase, FormChecks, action, confirmed, query
from tests.browser.steps import expect_status, press
from tests.discussions.start.test_picking import PICKS, picking
from tests.loopback import Answer

ADMIN = "/admin/discussions/panel/"
NAMED = "SELECT count(*) FROM discussions_panel WHERE name = '{n}'"
THIS = "SELECT count(*) FROM discussions_panel WHERE id = {pk}"
AGENTS = "SELECT count(*) FROM councilors_councilor WHERE slug LIKE '{n}%'"
SAVE = "from discussions.models import Panel; print(Panel.objects.create(owner_id=1, **{!r}).pk)"


@pytest.fixture(autouse=True)
def scripted(loopback):
    loopback.script = picking(*PICKS)


def a_panel(site, n):
    query(site, "DELETE FROM discussions_panel")
    return {
        "pk": site.shell(SAVE.format({"name": f"old-{n}", "councilor_ids": ["critic"]})).strip()
    }


def an_agent_file(page, values):
    content = f"---\nname: {values['n']}\ndescription: Asks\n---\nAsk.".encode()
    file = {"name": "agent.md", "mimeType": "text/markdown", "buffer": content}
    page.locator("[name=uploads]").set_input_files(file)
    page.locator("[name=shared]").uncheck()


class TestPanelForms(FormChecks):
    cases = [
        FormCase(
            "suggest",
            "/",
            "Suggest",
            "Picked by",
            "SELECT count(*) FROM billing_charge WHERE purpose = 'panel'",
            fields={"#topic": "Is {n} wise?"},
            posts_to="discussions:suggest",
            repeatable=True,
        ),
        FormCase(
            "agents",
            "/councilors/agents/",
            "Add the councilors",
            "Added {n}",
            AGENTS,
            reveal=an_agent_file,
        ),
        FormCase(
            "agents in the admin",
            "/admin/councilors/councilor/agents/",
            "Add",
            "Added {n}",
            AGENTS,
            reveal=an_agent_file,
        ),
        FormCase(
            "add",
            ADMIN + "add/",
            "Save",
            "added successfully",
            NAMED,
            fields={"Name": "{n}", "Councilors": "critic"},
            prepare=a_panel,
        ),
        FormCase(
            "change",
            ADMIN + "{pk}/change/",
            "Save",
            "changed successfully",
            NAMED,
            fields={"Name": "{n}"},
            prepare=a_panel,
            edits=True,
        ),
        FormCase(
            "delete",
            ADMIN + "{pk}/delete/",
            "Yes, I’m sure",
            "deleted successfully",
            THIS,
            prepare=a_panel,
        ),
        FormCase(
            "delete selected",
            ADMIN,
            "Yes, I’m sure",
            "Successfully deleted",
            THIS,
            prepare=a_panel,
            reveal=confirmed(action("delete_selected")),
        ),
    ]


def test_the_chairs_picks_appear_on_the_open_page(visit, loopback):
    page = visit("member")
    page.locator("[name=mode][value=debate]").check()
    expect(page.locator("#seated")).to_contain_text("3 seated")
    page.locator("[name=mode][value=decide]").check()
    expect(page.locator("#seated")).to_contain_text("the chair picks")
    panel = [{"id": id, "why": "Knows money."} for id in PICKS]
    loopback.queue(Answer({"options": ["Go", "Stay"], "panel": panel}, hold=True))
    page.locator("#topic").fill("Should we go?")
    press(page, "Start the discussion")
    expect(page.locator(".seats")).to_contain_text("The chair picks")
    loopback.release()
    expect(page.locator(".seats")).to_contain_text("The Treasurer")
    expect(page.locator(".frame")).to_contain_text("Knows money.")
    expect_status(page, "Complete")
