import pytest
from playwright.sync_api import expect

from tests.browser.forms import FormCase, FormChecks, action, confirmed, new_word, query, trouble

CONNECTIONS = "SELECT count(*) FROM settings_app_connection"
ADMIN_LOG = "SELECT count(*) FROM django_admin_log"
TESTS = "SELECT count(*) FROM billing_charge"
KEYS = "SELECT count(*) FROM settings_app_apikey"
PROMPT = "SELECT count(*) FROM settings_app_sitesettings WHERE secretary_prompt = '{n}'"


@pytest.fixture(autouse=True)
def _leave_no_settings(site):
    yield
    for table in ("connection", "apikey", "sitesettings"):
        query(site, f"DELETE FROM settings_app_{table}")


def address(site, n):
    return {"url": site.environment["OLLAMA_HOST"]}


def connection(site, n):
    site.shell(
        "from settings_app.models import Connection;"
        f"Connection.objects.create(name={n!r}, base_url={address(site, n)['url']!r})"
    )
    return {"pk": query(site, "SELECT id FROM settings_app_connection WHERE name = ?", n)[0][0]}


def key_file(site, n):
    (site.home / "keys.txt").write_text(f"GOOGLE_API_KEY=found-in-a-file-{n}-0123456789")
    return {"file": site.home / "keys.txt"}


def googles_key(page, values):
    page.locator("#backend-google details").evaluate("details => details.open = true")


def key_case(name, path, **options):
    fields = {"API key for Google": "key-{n}"}
    return FormCase(
        name, path, "Save", "Saved the google key", KEYS, fields, reveal=googles_key, **options
    )


def connection_case(name, path, button, shows):
    fields = {"Name": "{n}", "Base URL": "{url}", "#id_key": "key-{n}"}
    return FormCase(
        name, path, button, shows, CONNECTIONS, fields, prepare=address, repeatable=True
    )


def edit_case(name, path, button, shows):
    count, fields = f"{CONNECTIONS} WHERE default_model = '{{n}}'", {"Default model": "{n}"}
    return FormCase(name, path, button, shows, count, fields, prepare=connection, edits=True)


def saved_key(site, n):
    site.shell(f"from settings_app.keys.keyring import save_key; save_key(None, 'google', {n!r})")
    return {"pk": query(site, "SELECT id FROM settings_app_apikey")[0][0]}


def deletion_case(name, path, button, shows):
    return FormCase(name, path, button, shows, CONNECTIONS, prepare=connection)


class TestSettingsForms(FormChecks):
    cases = [
        key_case("own key", "/settings/"),
        key_case("site key", "/settings/site/", posts_to="settings_app:site_keys"),
        FormCase(
            "remove key",
            "/settings/site/",
            "Remove",
            "Removed the key",
            KEYS,
            prepare=saved_key,
            reveal=googles_key,
            posts_to="settings_app:site_keys",
        ),
        edit_case(
            "edit connection", "/settings/site/connections/{pk}/", "Save connection", "Saved"
        ),
        edit_case(
            "admin: edit connection",
            "/admin/settings_app/connection/{pk}/change/",
            "Save",
            "was changed",
        ),
        FormCase(
            "admin: delete selected connections",
            "/admin/settings_app/connection/",
            "Yes, I’m sure",
            "Successfully deleted 1",
            CONNECTIONS,
            prepare=connection,
            reveal=confirmed(action("delete_selected")),
        ),
        FormCase(
            "admin: replace key",
            "/admin/settings_app/apikey/{pk}/change/",
            "Save",
            "was changed",
            ADMIN_LOG,
            {"New key": "key-{n}"},
            prepare=saved_key,
            repeatable=True,
        ),
        FormCase(
            "admin: delete key",
            "/admin/settings_app/apikey/{pk}/delete/",
            "Yes, I’m sure",
            "was deleted",
            KEYS,
            prepare=saved_key,
        ),
        FormCase(
            "admin: delete selected keys",
            "/admin/settings_app/apikey/",
            "Yes, I’m sure",
            "Successfully deleted 1",
            KEYS,
            prepare=saved_key,
            reveal=confirmed(action("delete_selected")),
        ),
        FormCase(
            "admin: import keys",
            "/admin/settings_app/apikey/scan/",
            "Import the chosen keys",
            "Saved the",
            KEYS,
            reveal=lambda page, values: page.get_by_role("radio").first.check(),
        ),
        FormCase(
            "defaults",
            "/settings/site/",
            "Save defaults",
            "Saved the secretary",
            PROMPT,
            fields={"Secretary prompt": "{n}"},
            edits=True,
        ),
        connection_case(
            "new connection", "/settings/site/connections/new/", "Save connection", "connection {n}"
        ),
        deletion_case(
            "delete connection",
            "/settings/site/connections/{pk}/delete/",
            "Delete the connection",
            "Deleted the connection",
        ),
        FormCase(
            "test connection",
            "/settings/",
            "Test connection to Anthropic",
            "It works",
            TESTS,
            posts_to="settings_app:test_connection",
            repeatable=True,
        ),
        FormCase(
            "welcome",
            "/settings/welcome/",
            "Test and save",
            "works. Ask your first",
            TESTS,
            fields={"API key": "key-{n}"},
            repeatable=True,
        ),
        connection_case(
            "admin: new connection", "/admin/settings_app/connection/add/", "Save", "{n}” was added"
        ),
        deletion_case(
            "admin: delete connection",
            "/admin/settings_app/connection/{pk}/delete/",
            "Yes, I’m sure",
            "was deleted",
        ),
        FormCase(
            "admin: new key",
            "/admin/settings_app/apikey/add/",
            "Save",
            "was added",
            ADMIN_LOG,
            fields={"New key": "key-{n}"},
            repeatable=True,
        ),
        FormCase(
            "admin: defaults",
            "/admin/settings_app/sitesettings/",
            "Save",
            "was changed",
            PROMPT,
            fields={"Secretary prompt": "{n}"},
            edits=True,
            posts_to="admin:settings_app_sitesettings_change",
        ),
        FormCase(
            "admin: test",
            "/admin/settings_app/apikey/backends/",
            "Test",
            "It works",
            TESTS,
            repeatable=True,
        ),
    ]


def test_a_mistyped_key_stays_in_its_field(visit, console_errors):
    page = visit("member", "/settings/")
    googles_key(page, {})
    page.get_by_label("API key for Google").fill("two words")
    page.keyboard.press("Enter")
    expect(trouble(page)).to_contain_text("not an API key")
    expect(page.get_by_label("API key for Google")).to_have_value("two words")
    console_errors[:] = [said for said in console_errors if "400" not in said]


def test_a_scan_shows_its_keys_beside_a_mistyped_path_and_imports_one(site, visit):
    page = visit("owner", "/admin/settings_app/apikey/scan/")
    file = key_file(site, new_word())["file"]
    page.get_by_label("More files").fill(f"missing.env\n{file}")
    page.get_by_role("button", name="Scan again").dblclick()
    expect(page.locator(".errornote")).to_contain_text("missing.env")
    page.reload()
    page.get_by_role("row").filter(has_text="keys.txt").get_by_role("radio").check()
    page.get_by_role("button", name="Import the chosen keys").dblclick()
    expect(page.locator(".messagelist li")).to_contain_text("Saved the google key")
