"""What every page and form gets from the shared scripts."""

import pytest
from playwright.sync_api import expect

from tests.browser.forms import go_back, new_word, query, trouble
from tests.browser.steps import press

pytestmark = pytest.mark.usefixtures("failed_requests_expected")
NARROW = {"viewport": {"width": 320, "height": 700}}


@pytest.fixture
def failed_requests_expected(console_errors):
    yield
    expected = ("Failed to load resource", "htmx:", "Response Status Error")
    console_errors[:] = [said for said in console_errors if not said.startswith(expected)]


@pytest.fixture
def page_with(visit):
    """A page of the portal that holds this markup, in which `/act` answers as the test says."""

    def page_with(markup, **options):
        page = visit("member", "/accounts/signed-in/", **options)
        page.locator("main").evaluate("(m, html) => (m.innerHTML = html, htmx.process(m))", markup)
        return page

    return page_with


def toggle(label):
    return f'<button id="run" hx-post="/act" hx-swap="outerHTML">{label}</button>'


def click_twice(page, **second):
    box = page.locator("#run").bounding_box()
    page.mouse.click(box["x"] + 9, box["y"] + 9)
    page.get_by_role("button", name="Stop").wait_for()
    page.mouse.down(**second)
    page.mouse.up(**second)


def press_enter_twice(page):
    page.locator("#run").press("Enter")
    expect(page.get_by_role("button", name="Stop")).to_be_focused()
    page.keyboard.press("Enter")


@pytest.mark.parametrize(
    "twice",
    [click_twice, lambda page: click_twice(page, click_count=2), press_enter_twice],
    ids=["taps", "clicks", "keys"],
)
def test_a_control_that_takes_anothers_place_does_not_take_its_second_press(page_with, twice):
    page, sent = page_with(toggle("Resume")), []
    page.route("**/act", lambda route: (sent.append(1), route.fulfill(body=toggle("Stop"))))
    # A busy machine must not stretch the two presses beyond a double click.
    page.evaluate(
        "() => { const set = setTimeout; setTimeout = (f, ms) => set(f, ms == 500 ? 1e6 : ms) }"
    )
    twice(page)
    page.evaluate("fetch('/healthz')")
    assert len(sent) == 1


def test_a_choice_that_was_not_saved_is_put_back_and_explained_in_its_dialog(page_with):
    page = page_with(
        '<dialog><form hx-post="/act" hx-trigger="change"><select name="access">'
        "<option selected>Read</option><option>None</option></select></form></dialog>"
    )
    page.locator("dialog").evaluate("dialog => dialog.showModal()")
    page.context.set_offline(True)
    page.locator("select").select_option("None")
    expect(page.locator("dialog #trouble")).to_contain_text("did not answer")
    expect(page.locator("select")).to_have_value("Read")
    press(page, "Dismiss")
    expect(trouble(page)).to_have_count(0)


def test_signing_in_again_in_a_new_tab_lets_the_form_be_sent(site, new_page):
    name, password = new_word(), "a long and unusual phrase"
    site.shell(
        "from django.contrib.auth.models import User;"
        f"User.objects.create_user({name!r}, password={password!r})"
    )

    def sign_in(page):
        page.get_by_label("Username").fill(name)
        page.get_by_label("Password").fill(password)
        press(page, "Sign in")

    page = new_page(base_url=site.url, back_forward_cache=True)
    page.goto("/accounts/tokens/")
    sign_in(page)
    page.get_by_label("Name", exact=True).fill("private words")
    [cookie] = [each for each in page.context.cookies() if each["name"] == "council_session"]
    query(site, "DELETE FROM django_session WHERE session_key = ?", cookie["value"])
    press(page, "Create token")
    with page.context.expect_page() as opened:
        trouble(page).get_by_role("link").click()
    sign_in(opened.value)
    expect(opened.value.locator("h1")).to_have_text("You are signed in")
    press(page, "Create token")
    expect(page.get_by_role("listitem")).to_contain_text("private words")

    page.locator(".masthead summary").click()
    press(page, "Sign out")
    expect(page.locator("h1")).to_have_text("Sign in")
    go_back(page)
    expect(page.locator("h1")).to_have_text("Sign in")


@pytest.mark.parametrize("cached", [False, True], ids=["fetched", "cached"])
def test_back_never_pairs_old_text_with_a_new_version(visit, cached):
    page = visit("owner", "/settings/site/", back_forward_cache=cached)
    mine, theirs = new_word(), new_word()
    page.get_by_label("Secretary prompt").fill(mine)
    page.goto("/accounts/signed-in/")
    go_back(page)
    assert page.evaluate("id_secretary_prompt.value") == mine
    old = page.evaluate("id_version.value")
    page.evaluate("location.assign('/accounts/signed-in/')")
    other = visit("owner", "/settings/site/")
    other.get_by_label("Secretary prompt").fill(theirs)
    press(other, "Save defaults")
    expect(other.locator(".messages")).to_contain_text("Saved")
    go_back(page)
    text, version = page.evaluate("[id_secretary_prompt.value, id_version.value]")
    assert text == (mine if cached else theirs)
    assert (version == old) == cached
    other.get_by_label("Secretary prompt").fill("")
    with other.expect_navigation():
        press(other, "Save defaults")


def test_focus_stays_near_a_control_that_is_replaced_or_hidden(page_with):
    row = '<div id="row"><button>Keep</button><button>Go</button></div>'
    page = page_with(row)
    replace = "html => document.getElementById('row').outerHTML = html"
    page.get_by_role("button", name="Keep").focus()
    page.evaluate(replace, row)
    expect(page.get_by_role("button", name="Keep")).to_be_focused()
    page.get_by_role("button", name="Keep").evaluate("button => button.hidden = true")
    expect(page.locator("#row")).to_be_focused()


def test_focus_returns_from_a_dialog_to_the_menu_that_opened_it(page_with):
    page = page_with(
        '<details class="menu" open><summary>More</summary><button>Rename</button></details>'
        '<dialog><input aria-label="Title"></dialog>'
    )
    page.get_by_role("button", name="Rename").focus()
    page.evaluate(
        "document.querySelector('main details').open = false;"
        "document.querySelector('dialog').showModal()"
    )
    page.keyboard.press("Escape")
    expect(page.locator("main summary")).to_be_focused()


def test_a_menu_stays_on_a_narrow_screen(page_with):
    page = page_with(
        '<div class="actions"><details class="menu"><summary class="button">More</summary>'
        '<div class="menu-items"><button>Make a password reset link</button></div></details></div>',
        **NARROW,
    )
    page.get_by_text("More").click()
    expect(page.locator("main .menu-items")).to_be_in_viewport(ratio=1)
    page.locator("main .actions").evaluate("row => row.style.justifyContent = 'end'")
    page.set_viewport_size({"width": 700, "height": 320})
    expect(page.locator("main .menu-items")).to_be_in_viewport(ratio=1)


def test_times_are_the_readers_own_and_name_their_zone_without_script(site, visit):
    name = new_word()
    query(
        site,
        "INSERT INTO settings_app_apikey (user_id, backend, encrypted, masked, base_url, saved_at)"
        " SELECT id, ?, '', '', '', '2026-03-04 23:30:00' FROM auth_user WHERE username='stranger'",
        name,
    )
    query(site, "UPDATE auth_user SET last_login = '2026-03-04 23:30:00' WHERE username='stranger'")
    readers = {
        "5 Mar 2026, 08:30 GMT+9": visit("owner", "/healthz", timezone_id="Asia/Tokyo"),
        "4 Mar 2026, 23:30 UTC": visit("owner", "/healthz", java_script_enabled=False),
    }
    for shown, page in readers.items():
        for path in ("/accounts/people/", "/admin/settings_app/apikey/"):
            page.goto(path)
            expect(page.locator("main")).to_contain_text(shown)
