"""The controls of the front page and of a discussion's page, when things go wrong."""

import re

from playwright.sync_api import expect

from tests.browser.forms import query, trouble
from tests.browser.steps import assert_accessible, expect_status, press, speeches, start
from tests.loopback import Answer
from tests.site import Site

PHONE = {"width": 320, "height": 640}


def is_critic(call):
    return "the Critic" in call.system[:40]


def hold_the_speeches(loopback):
    held = Answer("Half a thought and the rest.", hold_after=3)
    loopback.script = lambda call: held if "opening round" in call.prompt else None


def count(site):
    return query(site, "SELECT count(*) FROM discussions_discussion")[0][0]


def test_stop_interject_and_resume(site, visit, loopback):
    hold_the_speeches(loopback)
    page = start(visit("owner", viewport=PHONE))
    expect(speeches(page)).to_have_text(["Half a thought"] * 3)
    before, run, words = count(site), page.locator("#run"), page.locator("#words")
    page.get_by_role("button", name="↓ Follow").press("Enter")
    expect(page.locator(".dock :focus")).to_have_count(1)
    run.press("Enter")
    expect(run).to_have_text("Resume")
    expect(run).to_be_focused()

    words.fill("We are four.")
    words.press("Control+Enter")
    expect(page.locator(".interjection")).to_contain_text("We are four.")
    expect_status(page, "Stopped")
    assert count(site) == before

    run.dblclick(delay=100)
    expect(run).to_have_text("Stop")
    expect(run).to_be_focused()
    loopback.release()
    expect_status(page, "Complete")
    assert sum("We are four." in c.prompt for c in loopback.calls if "opening" in c.prompt) >= 3

    more = page.get_by_text("More", exact=True)
    more.click()
    expect(page.locator(".page-header .menu[open] .menu-items")).to_be_in_viewport(ratio=1)
    press(page, "Rename")
    page.get_by_label("Title").fill("Renamed")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Renamed")
    expect(more).to_be_focused()
    expect(page.locator("#heading time")).not_to_contain_text("UTC")
    assert len({link.bounding_box()["y"] for link in page.locator(".masthead .tabs a").all()}) == 1


def test_a_wait_is_counted_down_for_a_late_viewer(new_page, loopback, tmp_path):
    loopback.script = lambda call: Answer(refuse="rate_limited", retry_after=50)
    with Site(tmp_path, loopback.environment("anthropic") | {"COUNCIL_RETRY_WAIT": "1"}) as site:
        page, session = new_page(), site.sessions("owner")["owner"]
        page.context.add_cookies([{"name": "council_session", "value": session, "url": site.url}])
        page.goto(site.url)
        waiting = speeches(start(page)).first
        countdown = re.compile(r"^Waiting for Anthropic, \d+ s$")
        expect(waiting).to_have_attribute("data-waiting", countdown)
        page.reload()
        expect(waiting).to_have_attribute("data-waiting", countdown)
        expect(waiting).not_to_have_attribute("data-waiting", waiting.get_attribute("data-waiting"))
        page.close()


def test_go_on_without_a_stalled_seat_and_retry_it_elsewhere(visit, loopback):
    loopback.script = lambda call: Answer(hold=True) if is_critic(call) else None
    page = start(visit("owner"))
    page.locator(".speech", has_text="The Critic").get_by_text("Go on without them").click()
    expect_status(page, "Partial")

    loopback.script = lambda call: None
    press(page, "Use another model…")
    page.get_by_label("Backend").select_option("openai")
    page.get_by_label("Model", exact=True).fill("gpt-elsewhere")
    assert_accessible(page)
    page.get_by_role("button", name="Retry on this model").dblclick(delay=100)
    expect_status(page, "Complete")
    expect(page.locator(".speech", has_text="The Critic")).to_contain_text("gpt-elsewhere")
    expect(page.locator("#notes")).to_contain_text("gpt-elsewhere")


def test_the_share_dialog_shows_only_what_is_saved(site, visit, console_errors):
    page = start(visit("owner"))
    press(page, "Share")
    everyone = page.get_by_role("group", name="Everyone on this site")
    member = page.get_by_role("group", name="member")
    page.get_by_label("Username").fill("member")
    press(page, "Add")
    expect(member).to_be_visible()
    everyone.get_by_text("No access").press("ArrowDown")
    assert_accessible(page)

    page.context.set_offline(True)
    member.get_by_text("Remove").click()
    expect(trouble(page)).to_be_in_viewport(ratio=1)
    expect(member.locator("[aria-pressed=true]")).to_have_text("Can read")
    page.context.set_offline(False)
    expect(everyone.locator("[aria-pressed=true]")).to_have_text("No access")

    everyone.get_by_text("Can read").click()
    expect(everyone.locator("[aria-pressed=true]")).to_be_focused()
    expect(everyone.locator("[aria-pressed=true]")).to_have_text("Can read")
    member.get_by_text("Remove").click()
    expect(page.locator("#sharing")).to_contain_text("member still has access")
    console_errors[:] = [said for said in console_errors if not re.search("htmx|ERR_INT", said)]


def test_two_files_of_one_name_and_size_both_arrive_once(site, visit):
    page, before = visit("owner"), count(site)
    expect(page.locator("#choices .badge")).to_have_text("Stand-in")
    for text in (b"north", b"south"):
        file = {"name": "notes.txt", "mimeType": "text/plain", "buffer": text}
        page.locator("#files").set_input_files(file)
    page.locator("#topic").fill("Which way?")
    # Someone who tires of waiting for the new page sends the form again.
    page.evaluate(
        """() => ask.addEventListener("htmx:afterRequest", () => {
            if (ask.ariaBusy) setTimeout(() => ask.requestSubmit(), 600);
        })"""
    )
    page.route("**/d/*/", lambda route: (page.wait_for_timeout(1200), route.continue_()))
    press(page, "Start the discussion")
    expect(page.locator("#sources a")).to_have_text(["notes.txt", "notes-2.txt"])
    assert count(site) == before + 1


def test_a_turn_larger_than_a_message_reaches_an_open_page(site, visit):
    page = start(visit("owner"))
    expect_status(page, "Complete")
    pk = page.url.split("/")[-2]
    query(
        site,
        "UPDATE discussions_turn SET kind = 'interjection', text = ?, finished_at = NULL"
        " WHERE discussion_id = ? AND kind = 'speech' AND position = 1",
        "<" * 400_000 + " The end.",
        pk,
    )
    query(site, "UPDATE discussions_discussion SET title = 'Grown' WHERE id = ?", pk)
    expect(page.locator(".interjection")).to_contain_text("The end.")
