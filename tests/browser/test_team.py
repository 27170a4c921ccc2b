"""Three people go from a question to a recorded outcome."""

import pytest
from playwright.sync_api import expect

from tests.browser.steps import assert_accessible, press
from tests.discussions.deciding import TOPIC, council

WIDE, PHONE = {"width": 1200, "height": 900}, {"width": 320, "height": 640}
CHAIR = "Churn is low enough to bear it.\n\nAnswer: Raise (80%)"
SELECT = "words => getSelection().selectAllChildren(words)"


def assert_fits(page):
    assert page.evaluate("document.documentElement.scrollWidth - innerWidth") <= 0


def give_view(page, option, reason):
    page.get_by_role("radio", name=option).check()
    page.get_by_label("Why?").fill(reason)
    assert "Churn is low" not in page.content()
    assert_fits(page)
    press(page, "Give my view")
    expect(page.locator(".recommendation")).to_contain_text("Raise")


@pytest.mark.parametrize(
    "viewport",
    [pytest.param(PHONE, id="phone"), pytest.param(WIDE, id="wide")],
)
def test_from_a_question_to_an_outcome(visit, loopback, viewport):
    loopback.script = council(chair=CHAIR)
    owner = visit("owner", viewport=viewport)
    owner.locator("#topic").fill(TOPIC)
    owner.get_by_text("More options").click()
    owner.get_by_label("Ask the team too").fill("member, stranger")
    owner.get_by_label("Hide the council from me until I answer").check()
    press(owner, "Start the discussion")
    owner.wait_for_url("**/d/*/")
    give_view(owner, "Raise", "We are underpriced.")

    member = visit("member", "/inbox/", viewport=viewport)
    member.locator(f"main a[href*='{owner.url.split('/')[-2]}'], main li a").first.click()
    assert_accessible(member)
    give_view(member, "Do nothing", "Two clinics are wavering.")
    expect(owner.locator("#views")).to_contain_text("Two clinics are wavering.")
    expect(owner.locator("#positions svg")).to_contain_text("member")

    stranger = visit("stranger", owner.url, viewport=viewport)
    press(stranger, "Decline")
    stranger.locator(".conclusion .prose p").first.evaluate(SELECT)
    press(stranger, "Comment on this")
    stranger.get_by_label("Your comment").fill("Is it, @member?")
    press(stranger, "Comment")
    expect(member.locator("#comments blockquote")).to_contain_text("Churn is low enough")
    press(member, "Reply")
    member.get_by_label("Your comment").fill("Not for Starter.")
    press(member, "Comment")
    expect(owner.locator(".comment-thread > li")).to_have_count(2)

    owner.locator("#to-decide").click()
    owner.locator("#record-option").fill("Do nothing")
    owner.locator("#record-review_on").fill("2031-01-01")
    press(owner, "Save the decision")
    expect(member.locator(".decision .choice")).to_have_text("Do nothing")
    owner.locator("#to-outcome").click()
    owner.locator("#record-outcome").fill("Both clinics stayed.")
    owner.locator("#recording").get_by_role("radio", name="Do nothing").check()
    press(owner, "Save the outcome")
    expect(stranger.locator(".decision")).to_contain_text("Both clinics stayed.")
    for page in (owner, member, stranger):
        assert_fits(page)
    assert_accessible(owner)
