import re

import pytest
from playwright.sync_api import expect

from tests.browser.steps import assert_accessible, expect_status, press, speeches, start
from tests.loopback import Answer
from tests.site import Site

OPENING = "A **first** paragraph.\n\n- one\n- two\n\nHalf a sentence and then its end."
SO_FAR = re.compile(r"^A first paragraph.\s*one\s*two\s*Half a sentence$")
WHOLE = re.compile(r"^A first paragraph.\s*one\s*two\s*Half a sentence and then its end.\s*$")
HOSTILE = (
    "<img src=x onerror=window.hit=1> <script>window.hit=1</script> [x](javascript:window.hit=1)"
    ' ![](/healthz) <b hx-get="/healthz" hx-trigger="load">b</b>'
)


@pytest.fixture
def paused(loopback):
    """Opening turns stop in the middle of a sentence, until `loopback.release()`."""
    answers = {"opening round": Answer(OPENING, hold_after=10), "a title": "Services"}
    loopback.script = lambda call: next(
        (a for cue, a in answers.items() if cue in call.prompt), None
    )
    return loopback


def let_the_first_seat_finish(paused):
    others = paused.script
    paused.script = lambda call: OPENING if "the Strategist" in call.system[:40] else others(call)


def test_first_run(new_page, loopback, tmp_path):
    with Site(tmp_path, {**loopback.environment("anthropic"), "HOME": str(tmp_path)}) as site:
        page = new_page()
        page.goto(site.setup_link())
        page.get_by_label("Username").fill("owner")
        for field in page.locator("[type=password]").all():
            field.fill("a long and unusual phrase")
        press(page, "Create account")
        page.get_by_role("button", name=re.compile("use.* anthropic", re.I)).first.click()
        expect(page.locator("#estimate")).to_contain_text("model calls")
        assert_accessible(page)
        expect_status(start(page, "freeform"), "Complete")
        expect(page.locator(".conclusion")).to_contain_text("This is answer number")
        page.close()
    assert site.log == ""


def test_two_people_watch_a_debate_and_one_interjects(visit, paused):
    owner = start(visit("owner"), rounds=2)
    expect(speeches(owner)).to_have_text([SO_FAR] * 3)
    assert len({speech.bounding_box()["y"] for speech in speeches(owner).all()}) == 1
    press(owner, "Share")
    owner.get_by_label("Username").fill("member")
    owner.get_by_label("What they may do").select_option("Can take part")
    press(owner, "Add")
    expect(owner.get_by_role("group", name="member")).to_be_visible()
    press(owner, "Done")

    member = visit("member", owner.url, color_scheme="dark")
    expect(speeches(member)).to_have_text([SO_FAR] * 3)
    expect(member.get_by_role("button", name="Stop")).to_be_hidden()
    assert_accessible(member)
    owner.locator("#words").fill("Half typed")
    member.locator("#words").fill("Mind the budget.")
    member.keyboard.press("Control+Enter")
    expect(owner.locator(".interjection")).to_contain_text("Mind the budget.")
    expect(member.locator("#words")).to_have_value("")

    speeches(owner).first.locator("p").first.select_text()
    owner.evaluate("scrollTo(0, 120)")
    place = speeches(owner).first.bounding_box()["y"]
    paused.release()
    for page in (owner, member):
        expect_status(page, "Complete")
    assert owner.evaluate("getSelection().toString()").strip() == "A first paragraph."
    assert speeches(owner).first.bounding_box()["y"] == pytest.approx(place, abs=2)
    assert sum("Mind the budget." in c.prompt for c in paused.calls if "rebuttal" in c.prompt) == 3

    # The send key must not buy a follow-up with words that came too late.
    owner.locator("#words").press("Control+Enter")
    expect(owner.locator("#problem")).to_contain_text("as a follow-up")
    expect(owner.locator("#words")).to_have_value("Half typed")
    live = member.locator("#transcript").inner_text()
    member.reload()
    assert member.locator("#transcript").inner_text() == live
    assert_accessible(owner)

    press(owner, "Share")
    press(owner, "Remove")
    expect(member.locator("#connection")).to_contain_text("no longer shared")
    assert "first paragraph" not in member.content()
    assert member.title() == "Closed · Council"
    press(owner, "Done")
    owner.locator("#follow-up").click()
    expect(owner.locator("#topic")).to_have_value("Half typed")
    assert_accessible(owner)
    press(owner, "Ask the follow-up")
    expect(owner.locator(".thread")).to_be_visible()
    expect_status(owner, "Complete")


def test_reload_stop_and_resume(visit, paused):
    page = start(visit("owner"))
    expect(speeches(page)).to_have_text([SO_FAR] * 3)
    page.reload()
    expect(page.locator(".tail")).to_have_text(["Half a sentence"] * 3)
    expect(speeches(page)).to_have_text([SO_FAR] * 3)
    press(page, "Stop")
    expect_status(page, "Stopped")
    paused.wait_for(lambda: all(call.hung_up for call in paused.calls))
    assert len(paused.calls) == 3
    expect(page.locator(".turn .spinner")).to_have_count(0)
    paused.release()
    press(page, "Resume")
    expect_status(page, "Complete")
    expect(speeches(page)).to_have_text([WHOLE] * 3)


def test_follow_rename_wrap_up_and_copy(visit, paused):
    let_the_first_seat_finish(paused)
    clipboard = ["clipboard-read", "clipboard-write"]
    page = start(visit("owner", viewport={"width": 390, "height": 700}, permissions=clipboard))
    expect(page.locator("h1")).to_have_text("Services")
    press(page, "↓ Follow")
    expect(page.locator(".tail").last).to_be_in_viewport()
    press(page, "Wrap up")
    expect_status(page, "Complete")
    expect(page.locator(".conclusion")).to_contain_text("wrapped up early")
    expect(page.locator(".conclusion")).to_be_in_viewport()
    page.get_by_text("More", exact=True).click()
    press(page, "Rename")
    page.get_by_label("Title").fill("Renamed")
    press(page, "Save")
    expect(page).to_have_title("Renamed · Council")
    page.get_by_text("Export").click()
    press(page, "Copy as Markdown")
    expect(page.locator("#toast")).to_contain_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()").startswith("# Renamed")


def test_an_open_page_outlives_a_killed_server(site, visit, paused, console_errors):
    let_the_first_seat_finish(paused)
    page = start(visit("owner"))
    expect(page.locator(".speech.is-complete")).to_have_count(1)
    expect(page.locator(".speech .tail")).to_have_text(["Half a sentence"] * 2)
    site.kill()
    expect(page.locator("#connection")).to_contain_text("catch up")
    paused.release()
    site.start()
    expect_status(page, "Complete")
    expect(speeches(page)).to_have_text([WHOLE] * 3)
    expect(page.locator("#connection")).to_be_hidden()
    assert sum("opening round" in call.prompt for call in paused.calls) == 3 + 2
    console_errors[:] = [error for error in console_errors if "WebSocket" not in error]


def test_hostile_markup_is_inert_while_it_streams_and_after(visit, loopback):
    chunks = [f"{HOSTILE}\n\n", HOSTILE, " End."]
    loopback.script = lambda call: None if call.schema else Answer(chunks=chunks, hold_after=2)
    page = start(visit("owner"), topic=HOSTILE)
    active = page.locator("main :is(img, script, b, [href^=javascript])")
    expect(page.locator(".tail").first).to_have_text(HOSTILE)
    expect(active).to_have_count(0)
    loopback.release()
    expect_status(page, "Complete")
    expect(active).to_have_count(0)
    assert page.evaluate("window.hit") is None


def test_a_dropped_file_is_cited_and_drawn(visit, loopback):
    loopback.script = lambda call: None if call.schema else "It is in notes.txt:2 for all to see."
    page = visit("owner")
    files = page.evaluate_handle("new DataTransfer()")
    files.evaluate("files => files.items.add(new File(['one\\ntwo\\n'], 'notes.txt'))")
    page.dispatch_event("main", "drop", {"dataTransfer": files})
    page.locator("#topic").fill("Where is it?")
    page.locator("#topic").dispatch_event(
        "keydown", {"key": "Enter", "ctrlKey": True, "isComposing": True}
    )
    page.get_by_label("Search councilors").press("Enter")
    page.locator("#topic").fill(" ")
    press(page, "Start the discussion")
    expect(page.locator("#problem")).to_contain_text("The topic is empty")
    assert not loopback.calls
    page.get_by_label("Draw an infographic").check()
    expect_status(start(page, "review"), "Complete")
    expect(page.locator("img.infographic")).to_have_js_property("complete", True)
    page.locator("a.citation").first.click()
    expect(page.locator("mark")).to_have_text("two")


def test_a_saved_panel_and_an_unread_link(visit, dead_url):
    page = visit("member", viewport={"width": 390, "height": 800})
    page.locator("[name=mode][value=freeform]").check()
    page.get_by_label("The Creative").uncheck()
    page.get_by_text("Save as a panel").click()
    page.get_by_label("Name of the panel").fill("Pair")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Pair", exact=True)).to_be_visible()
    page.get_by_label("Search councilors").fill("logician")
    page.get_by_label("The Logician").check()
    expect(page.locator("#seated")).to_contain_text("3")
    press(page, "Pair")
    expect(page.locator("#seated")).to_contain_text("2")
    page.locator("#topic").fill(f"What is at {dead_url}/plan ?")
    press(page, "Start the discussion")
    press(page, "Start without them")
    expect_status(page, "Complete")
    expect(page.locator(".seats li")).to_have_count(2)
    expect(page.locator("#words")).to_be_hidden()
    page.get_by_role("link", name="Quick question").click()
    expect(page.get_by_role("group", name="Mode")).to_be_hidden()
    expect(page.locator("#estimate")).to_contain_text("1 model call.")
    page.locator("#topic").fill(f"And at {dead_url}/other ?")
    press(page, "Ask the follow-up")
    press(page, "Start without them")
    expect(page.locator(".thread")).to_be_visible()
    expect_status(page, "Complete")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
