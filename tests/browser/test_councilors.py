from playwright.sync_api import expect

from tests.browser.steps import assert_accessible, press
from tests.councilors.helpers import png, replace_in
from tests.loopback import Answer


def upload(name, data):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": data}


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def test_a_councilor_is_made_edited_on_both_sides_found_and_asked(visit, site):
    page = visit("member", "/councilors/new/")
    page.get_by_label("Name").fill("The Gardener")
    page.get_by_label("Description").fill("Thinks in seasons")
    page.get_by_label("Prompt").fill("Be patient.")
    page.get_by_label("Backend").select_option("openai")
    expect(page.locator("#models [value=gpt-6-luna]")).to_be_attached()
    page.get_by_label("Model").fill("gpt-6-luna")
    page.get_by_label("Upload an avatar").set_input_files(upload("face.png", png()))
    assert_accessible(page)
    press(page, "Create councilor")
    expect(page.locator(".identity img")).to_have_js_property("naturalWidth", 2)
    expect(page.locator(".facts")).to_contain_text("gpt-6-luna")

    follow(page, "Edit")
    page.get_by_label("Prompt").fill("Prune early.")
    replace_in(site.home / "library/home/the-gardener/ABOUT.md", "Be patient.", "Water often.")
    press(page, "Save")
    expect(page.locator(".diff .removed").last).to_have_text("-Water often.")
    assert_accessible(page)
    press(page, "Use the edit")
    expect(page.locator(".prompt")).to_have_text("Prune early.")

    page.get_by_text("More").click()
    assert_accessible(page)
    page.goto("/councilors/")
    page.get_by_label("Search councilors").fill("seasons")
    expect(page.locator(".roster h2")).to_have_text(["The Gardener"])
    assert_accessible(page)
    follow(page, "The Gardener")
    follow(page, "Ask this councilor")
    expect(page.locator("[name=councilors]:checked")).to_have_value("the-gardener")


def test_a_failed_draft_keeps_the_chosen_files_and_a_good_one_shows_in_usage(visit, loopback):
    persona = {"description": "Measures", "interests": [], "prompt": "You are the Surveyor. " * 3}
    loopback.queue(Answer(refuse="no_credit"), Answer(persona))
    page = visit("member", "/councilors/draft/")
    page.get_by_label("Name").fill("The Surveyor")
    page.get_by_label("Files").set_input_files(upload("notes.md", b"Measure twice."))
    press(page, "Draft the councilor")
    expect(page.get_by_role("alert")).to_contain_text("no credit")
    assert_accessible(page)
    press(page, "Draft the councilor")
    expect(page.locator(".prompt").last).to_contain_text("Measure twice.")
    page.goto("/settings/usage/")
    expect(page.get_by_role("region", name="Spending by model")).to_contain_text(
        loopback.calls[-1].model
    )
    assert_accessible(page)
