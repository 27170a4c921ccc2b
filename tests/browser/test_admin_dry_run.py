from playwright.sync_api import expect


def test_a_dry_run_opens_beside_the_form_which_keeps_its_files(visit):
    page = visit("owner", "/admin/discussions/discussion/add/")
    page.locator("#id_topic").fill("Should we open on Sundays?")
    plan = {"name": "plan.txt", "mimeType": "text/plain", "buffer": b"Open in May."}
    page.get_by_label("Attachments").set_input_files(plan)
    with page.expect_popup() as opened:
        page.get_by_role("button", name="Dry run").click()
    expect(opened.value.get_by_text("Estimate: up to")).to_be_visible()
    expect(opened.value.get_by_text("plan.txt")).to_be_visible()
    assert page.get_by_label("Attachments").input_value().endswith("plan.txt")
