"""What a person does in the portal."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect


def start(page, mode="debate", rounds=1, topic="Should we adopt microservices?"):
    page.locator("#topic").fill(topic)
    page.locator("[name=rounds]").fill(str(rounds))
    page.locator(f"[name=mode][value={mode}]").check()
    page.locator("#topic").press("Control+Enter")
    page.wait_for_url("**/d/*/")
    return page


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def expect_status(page, status):
    expect(page.locator("#status .badge")).to_have_text(status)


def speeches(page):
    return page.locator(".speech .prose")


def assert_accessible(page):
    violations = Axe().run(page).response["violations"]
    serious = [each for each in violations if each["impact"] in ("serious", "critical")]
    assert not [(each["id"], each["nodes"][0]["html"]) for each in serious]
