"""A decision in the portal: the chair's questions, the stances and the recommendation."""

from playwright.sync_api import expect

from tests.browser.steps import assert_accessible, expect_status, press, start
from tests.discussions.deciding import ASKING, LEANING, TOPIC, council, stage


def test_a_decision_from_its_questions_to_its_recommendation(visit, loopback):
    seats = {"Critic": ["Do nothing"], "Creative": ["Do nothing"]}
    loopback.script = council(frame=ASKING, seats=seats)
    page = start(
        visit("owner", "/?councilors=strategist&councilors=creative&councilors=critic"),
        "decide",
        2,
        TOPIC,
    )
    churn = page.get_by_label("What is your <b>churn</b>?")
    with page.expect_response(lambda reply: "9%25" in (reply.request.post_data or "")):
        churn.press_sequentially("9%")
    page.reload()
    expect(churn).to_have_value("9%")
    expect(page.locator(".frame")).to_contain_text(LEANING)
    assert_accessible(page)
    press(page, "Go on")

    expect_status(page, "Complete")
    expect(page.locator(".speech .stance")).to_have_count(6)
    card = page.locator(".recommendation")
    expect(card.locator(".choice")).to_have_text("Raise 80% sure")
    expect(card).to_contain_text("The chair overruled the majority, who chose “Do nothing”.")
    expect(card).to_contain_text("Do contracts fix the price? Assumed: No.")
    assert "They answered: 9%" in next(c for c in loopback.calls if stage(c) == "opening").prompt
