import pytest
from playwright.sync_api import expect

from tests.browser.steps import assert_accessible, expect_status, press, start

PHONE = {"viewport": {"width": 390, "height": 800}, "color_scheme": "dark"}
PAGES = ("/history/", "/settings/", "/settings/site/", "/accounts/tokens/", "/accounts/password/")


def assert_fits_and_is_accessible(page):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url
    assert_accessible(page)


def choose_a_password(page):
    assert_fits_and_is_accessible(page)
    for field in page.locator("[type=password]").all():
        field.fill("a long and unusual phrase")
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="History")).to_be_visible()


def tab_to(page, name):
    target = page.get_by_role("link", name=name).or_(page.get_by_role("button", name=name))
    for _ in range(40):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return page.keyboard.press("Enter")
    pytest.fail(f"The Tab key never reached {name}.")


def test_the_other_pages_fit_a_phone(visit):
    page = visit("owner", **PHONE)
    for path in PAGES:
        assert page.goto(path).ok
        assert_fits_and_is_accessible(page)
    expect(page.get_by_role("link", name="People")).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize("width", [320, 1280])
def test_the_keyboard_reaches_every_part_of_settings(visit, width):
    page = visit("owner", "/accounts/tokens/", viewport={"width": width, "height": 800})
    menu = page.get_by_role("navigation", name="Settings")
    expect(menu.get_by_role("link")).to_have_count(9 if width == 320 else 15)
    for name in ["People", "Groups"] if width == 320 else ["Groups"]:
        with page.expect_navigation():
            tab_to(page, name)
    expect(menu.locator("[aria-current=page]")).to_have_text("Groups")
    assert_fits_and_is_accessible(page)


def test_an_invitation_and_a_reset_link_work_once(visit, new_page, console_errors):
    owner, guest = visit("owner", "/accounts/people/"), new_page(**PHONE)
    press(owner, "Create invitation")
    guest.goto(owner.get_by_label("Link").input_value())
    guest.get_by_label("Username").fill("guest")
    choose_a_password(guest)

    owner.goto("/accounts/people/")
    owner.get_by_label("Manage guest").click()
    assert_accessible(owner)
    press(owner, "Make a password reset link")
    link = owner.get_by_label("Link").input_value()
    guest.context.clear_cookies()
    guest.goto(link)
    choose_a_password(guest)
    guest.goto(link)
    expect(guest.locator("h1")).to_have_text("This link no longer works")
    assert_fits_and_is_accessible(guest)
    console_errors[:] = [error for error in console_errors if "404" not in error]


def test_a_conclusion_is_left_uncovered_and_followed_up_by_keyboard(visit, loopback):
    loopback.script = lambda call: None if call.schema else "A paragraph.\n\n" * 12
    page = start(visit("owner"))
    expect_status(page, "Complete")
    page.reload()
    expect(page.locator(".dock")).not_to_be_in_viewport()
    tab_to(page, "Ask a follow-up")
    expect(page.locator("#topic")).to_be_focused()
    page.keyboard.type("And then?")
    tab_to(page, "Ask the follow-up")
    expect(page.locator(".thread")).to_be_visible()
    expect_status(page, "Complete")


def test_a_cap_is_raised_and_the_result_shared_from_a_phone(visit):
    page = visit("owner", **PHONE)
    page.get_by_label("Cost cap").fill("0.01")
    expect_status(start(page), "Stopped")
    assert_fits_and_is_accessible(page)
    page.get_by_label("New cap").fill("5")
    press(page, "Resume with this cap")
    expect_status(page, "Complete")
    for menu in page.locator(".actions .menu").all():
        menu.locator("summary").click()
        expect(menu.locator(".menu-items")).to_be_in_viewport(ratio=1)
        menu.locator("summary").click()
    press(page, "Share")
    assert page.get_by_label("Username").bounding_box()["width"] > 200


def test_too_many_files_are_refused_before_they_are_sent(visit):
    files = [{"name": f"{n}.txt", "mimeType": "text/plain", "buffer": b"x"} for n in range(101)]
    page = visit("member")
    page.locator("#files").set_input_files(files)
    expect(page.locator("#problem")).to_contain_text("At most 100 files")
    page.goto("/councilors/draft/")
    field = page.get_by_label("Files")
    field.set_input_files(files)
    assert "At most 100 files" in field.evaluate("field => field.validationMessage")
    field.set_input_files(files[:100])
    expect(field).to_have_js_property("validationMessage", "")
