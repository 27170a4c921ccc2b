from playwright.sync_api import expect

from tests.browser.steps import press


def test_the_reference_is_linked_and_its_upload_form_works_as_it_stands(site, visit):
    page = visit("member", "/accounts/tokens/")
    page.get_by_label("Name", exact=True).fill("reference")
    press(page, "Create token")
    token = page.get_by_label("Your new token").input_value()
    page.locator("main").get_by_role("link", name="API reference").click()
    press(page, "Authorize")
    page.locator(".auth-container input").fill(token)
    page.keyboard.press("Enter")
    press(page, "Close")
    page.locator(".opblock-post [data-path='/api/v1/discussions']").click()
    press(page, "Try it out")
    page.get_by_label("Request content type").select_option("multipart/form-data")
    files = page.locator("[data-property-name=files]")
    if not files.locator("[type=file]").count():
        files.get_by_role("button", name="Add").click()
    files.locator("[type=file]").set_input_files(
        {"name": "plan.txt", "mimeType": "text/plain", "buffer": b"The plan."}
    )
    press(page, "Execute")
    expect(page.locator(".curl")).to_contain_text("plan.txt")
    expect(page.locator(".curl")).not_to_contain_text("cost_cap=0")
    expect(page.locator(".curl")).not_to_contain_text("web=true")
    expect(page.locator(".live-responses-table tbody .response-col_status")).to_have_text("201")
