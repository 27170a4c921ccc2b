import pytest
from playwright.sync_api import expect

from tests.browser.forms import FormCase, FormChecks, action, confirmed, query
from tests.browser.shell import site_with_shell
from tests.browser.steps import assert_accessible, press
from tests.browser.test_account_forms import OLD, managing, person_with_password
from tests.oidc import LINK, provider

SETTINGS = "/accounts/sso/"
NAMED = "SELECT count(*) FROM accounts_signon WHERE name = '{n}'"
IDENTITIES = "SELECT count(*) FROM accounts_identity"
CONFIGURE = """
from councilsite.accounts.sso.models import SignOn
SignOn.objects.all().delete()
sign_on = SignOn(issuer={issuer!r}, client_id={client_id!r})
sign_on.set_secret({secret!r})
sign_on.save()
"""
BEGUN = """
from django.contrib.sessions.models import Session
print(sum(len(row.get_decoded().get("socialaccount_states", ())) for row in Session.objects.all()))
"""


@pytest.fixture(scope="module")
def site(browser, tmp_path_factory):
    """A site of its own, since sign-on changes the pages that other tests use."""
    folder = tmp_path_factory.mktemp("sign-on")
    variables = {"HOME": str(folder), "HF_HOME": str(folder)}
    with provider() as idp, site_with_shell(folder / "site", variables, "owner") as site:
        site.idp = idp
        yield site


def configured(site, n):
    site.shell(CONFIGURE.format(**site.idp.fields))
    person_with_password(site, n)


def linked(site, n):
    configured(site, n)
    [[pk]] = query(
        site,
        "INSERT INTO accounts_identity (user_id, issuer, subject, known_as, joined)"
        " SELECT id, ?, username, username, 0 FROM auth_user WHERE username = ? RETURNING id",
        *(site.idp.url, n),
    )
    return {"pk": pk}


def saving(name, path, button, shows):
    fields = {"Provider’s name": "{n}"}
    return FormCase(name, path, button, shows, NAMED, fields, prepare=configured, edits=True)


class TestSignOnForms(FormChecks):
    cases = [
        saving("settings", SETTINGS, "Save single sign-on", "is saved"),
        saving("admin: settings", "/admin/accounts/signon/1/change/", "Save", "was changed"),
        FormCase(
            "link",
            LINK,
            "Continue",
            "Authorize Client",
            lambda site: int(site.shell(BEGUN)),
            {"Your password here": OLD},
            user="{n}",
            prepare=configured,
            additive=True,
        ),
        FormCase(
            "unlink",
            "/accounts/password/",
            "Unlink",
            "is unlinked",
            IDENTITIES,
            user="{n}",
            prepare=linked,
            posts_to="accounts:sso_unlink",
        ),
        managing("Unlink from single sign-on", "unlink", "is unlinked", IDENTITIES, linked),
        FormCase(
            "admin: unlink",
            "/admin/accounts/identity/{pk}/delete/",
            "Yes, I’m sure",
            "was deleted",
            IDENTITIES,
            prepare=linked,
        ),
        FormCase(
            "admin: unlink selected",
            "/admin/accounts/identity/?q={n}",
            "Yes, I’m sure",
            "Successfully deleted",
            IDENTITIES,
            prepare=linked,
            reveal=confirmed(action("delete_selected")),
        ),
    ]


def authorize(page, subject):
    page.get_by_placeholder("sub").fill(subject)
    press(page, "Authorize")


def test_from_setting_it_up_to_a_newcomer_signing_in(site, visit):
    idp = site.idp
    page = visit("owner", SETTINGS)
    idp.register(page.get_by_label("Redirect address").input_value())
    typed = {
        "Issuer": idp.url,
        "Client ID": idp.fields["client_id"],
        "Client secret": idp.fields["secret"],
        "Provider’s name": "Acme",
        "Domains that may join": "example.com",
    }
    for label, text in typed.items():
        page.get_by_label(label).fill(text)
    press(page, "Save single sign-on")
    expect(page.locator(".messages")).to_contain_text("is saved")
    assert_accessible(page)

    person_with_password(site, "veteran")
    page = visit("veteran", "/accounts/password/", java_script_enabled=False)
    page.get_by_role("link", name="Link my account").click()
    page.get_by_label("Your password here").fill(OLD)
    press(page, "Continue")
    authorize(page, "veteran@other.test")
    expect(page.locator(".messages")).to_contain_text("linked to veteran@other.test")

    idp.person("ada")
    page = visit(None, "/history/")
    assert_accessible(page)
    page.get_by_role("link", name="Sign in with Acme").click()
    authorize(page, "ada")
    expect(page.locator(".messages")).to_contain_text("called ada")
    assert page.url == f"{site.url}/history/"
