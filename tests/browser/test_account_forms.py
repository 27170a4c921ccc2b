import pytest
from playwright.sync_api import expect

from councilsite.accounts.digests import digest
from tests.browser.forms import FormCase, FormChecks, query
from tests.browser.steps import press
from tests.site import Site

PEOPLE = "/accounts/people/"
OLD, NEW = "the phrase that was", "a long and unusual phrase"
TOKENS = "SELECT count(*) FROM accounts_apitoken"
LINKS = "SELECT count(*) FROM accounts_link"
USERS = "SELECT count(*) FROM auth_user"
SESSIONS = "SELECT count(*) FROM django_session"
PASSWORD_CHANGED = f"{USERS} WHERE username = '{{n}}' AND password != '{{hash}}'"
WITH_PASSWORD = """
from django.contrib.auth.models import User
from django.test import Client
user, client = User.objects.create_user({n!r}, password={password!r}), Client()
client.force_login(user, "councilsite.accounts.backends.StaffBackend")
print(user.password, client.session.session_key)
"""


def person(site, n, active=True):
    [[pk]] = query(
        site,
        "INSERT INTO auth_user (username, is_active, password, is_superuser, is_staff, first_name,"
        " last_name, email, date_joined) VALUES (?, ?, '', 0, 0, '', '', '', date()) RETURNING id",
        n,
        active,
    )
    return {"pk": pk, "hash": ""}


def person_with_password(site, n):
    stored, site.cookies[n] = site.shell(WITH_PASSWORD.format(n=n, password=OLD)).split()
    return {"hash": stored}


def token_of(site, n, username="owner"):
    query(
        site,
        "INSERT INTO accounts_apitoken (user_id, name, digest, last_characters, created_at)"
        " SELECT id, ?, ?, 'abcd', datetime() FROM auth_user WHERE username = ?",
        *(n, n, username),
    )


def link(site, n, purpose="invitation", pk=None):
    query(
        site,
        "INSERT INTO accounts_link (purpose, digest, expires_at, made_by_id, user_id, note,"
        " makes_staff) SELECT ?, ?, '2999-01-01 00:00:00', id, ?, ?, 0 FROM auth_user"
        " WHERE username = 'owner'",
        *(purpose, digest(n), pk, n),
    )


def reset_link(site, n):
    values = person(site, n)
    link(site, n, "reset", values["pk"])
    return values


def opens(summary):
    def reveal(page, values):
        details = page.locator("details").filter(has=page.locator(summary.format(**values)))
        details.evaluate("details => details.open = true")

    return reveal


def managing(button, shows, count, prepare=person, **options):
    reveal = opens('[aria-label="Manage {n}"]')
    return FormCase(button, PEOPLE, button, shows, count, prepare=prepare, reveal=reveal, **options)


def flag(name):
    return f"SELECT {name} FROM auth_user WHERE username = '{{n}}'"


class TestAccountForms(FormChecks):
    cases = [
        FormCase(
            "new token",
            "/accounts/tokens/",
            "Create token",
            "Your new token",
            TOKENS,
            fields={"Name": "{n}"},
            repeatable=True,
            quick=True,
        ),
        FormCase(
            "own token", "/accounts/tokens/", "Revoke {n}", "is revoked", TOKENS, prepare=token_of
        ),
        FormCase(
            "another's token",
            PEOPLE,
            "Revoke {n}",
            "is revoked",
            TOKENS,
            prepare=lambda site, n: person(site, n) and token_of(site, n, n),
            reveal=opens('[aria-label="Revoke {n}"]'),
        ),
        FormCase(
            "new invitation",
            PEOPLE,
            "Create invitation",
            "Invitation for {n}",
            LINKS,
            fields={"Who is it for?": "{n}"},
            repeatable=True,
        ),
        FormCase("open invitation", PEOPLE, "Revoke", "is revoked", LINKS, prepare=link),
        managing("Make a password reset link", "Reset link for {n}", LINKS),
        managing("Deactivate", "is signed out", flag("is_active")),
        managing(
            "Reactivate", "can sign in", flag("is_active"), lambda site, n: person(site, n, False)
        ),
        managing("Make staff", "is now staff", flag("is_staff")),
        FormCase(
            "join",
            "/accounts/invitation/?token={n}",
            "Create account",
            "New discussion",
            USERS,
            fields={"Username": "{n}", "Password": NEW, "Password again": NEW},
            user=None,
            prepare=link,
        ),
        FormCase(
            "reset",
            "/accounts/reset/?token={n}",
            "Save and sign in",
            "New discussion",
            PASSWORD_CHANGED,
            fields={"New password": NEW, "New password again": NEW},
            user=None,
            prepare=reset_link,
        ),
        FormCase(
            "sign in",
            "/accounts/sign-in/",
            "Sign in",
            "New discussion",
            SESSIONS,
            fields={"Username": "{n}", "Password": OLD},
            user=None,
            prepare=person_with_password,
        ),
        FormCase(
            "change password",
            "/accounts/password/",
            "Change password",
            "Password changed",
            PASSWORD_CHANGED,
            fields={"Current password": OLD, "New password": NEW, "New password again": NEW},
            user="{n}",
            prepare=person_with_password,
        ),
        FormCase(
            "admin: add user",
            "/admin/auth/user/add/",
            "Save",
            "was added",
            USERS,
            fields={"Username": "{n}", "#id_password1": NEW, "#id_password2": NEW},
            repeatable=True,
        ),
        FormCase(
            "admin: change user",
            "/admin/auth/user/{pk}/change/",
            "Save",
            "was changed",
            "SELECT count(*) FROM django_admin_log",
            fields={"First name": "{n}"},
            prepare=person,
        ),
        FormCase(
            "admin: delete user",
            "/admin/auth/user/{pk}/delete/",
            "Yes, I’m sure",
            "was deleted",
            USERS,
            prepare=person,
        ),
    ]


def test_reloading_a_reset_link_shows_the_same_one(site, visit):
    page = visit("owner", PEOPLE)
    page.get_by_label("Manage stranger").click()
    press(page, "Make a password reset link")
    shown = page.get_by_label("Link").input_value()
    page.reload()
    expect(page.get_by_label("Link")).to_have_value(shown)
    page.goto(shown)
    expect(page.locator("h1")).to_have_text("Choose a new password")


@pytest.mark.slow
def test_set_up_survives_a_double_click_and_a_second_tab(new_page, tmp_path):
    with Site(tmp_path / "site", {"HOME": str(tmp_path)}) as site:
        first, address = new_page(), site.setup_link()
        second = first.context.new_page()
        for page in (first, second):
            page.goto(address)
            page.get_by_label("Username").fill("first")
            for field in page.locator("[type=password]").all():
                field.fill(NEW)
        for page in (first, second):
            page.get_by_role("button", name="Create account").dblclick()
            expect(page.locator("h1")).to_have_text("What should the council think with?")
        assert query(site, USERS) == [(1,)]
