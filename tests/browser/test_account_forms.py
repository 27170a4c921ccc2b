import pytest
from playwright.sync_api import expect

from councilsite.accounts.digests import digest
from tests.browser.forms import FormCase, FormChecks, action, confirmed, query
from tests.browser.shell import site_with_shell
from tests.browser.steps import press

PEOPLE = "/accounts/people/"
OLD, NEW = "the phrase that was", "a long and unusual phrase"
TOKENS = "SELECT count(*) FROM accounts_apitoken"
LINKS = "SELECT count(*) FROM accounts_link"
USERS = "SELECT count(*) FROM auth_user"
GROUPS = "SELECT count(*) FROM auth_group"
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


def listed_token(site, n):
    token_of(site, n)
    return {"pk": query(site, "SELECT id FROM accounts_apitoken WHERE name = ?", n)[0][0]}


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


def managing(button, route, shows, count, prepare=person):
    options = {"reveal": opens('[aria-label="Manage {n}"]'), "posts_to": f"accounts:{route}"}
    return FormCase(button, PEOPLE, button, shows, count, prepare=prepare, **options)


def person_and_superuser(site, n):
    """Setting a password gives whoever does it a new session, so the owner's cannot be used."""
    site.cookies |= site.sessions(f"{n}-admin")
    query(site, "UPDATE auth_user SET is_staff=1, is_superuser=1 WHERE username = ?", f"{n}-admin")
    return person(site, n)


def staff(site, n):
    query(site, "UPDATE auth_user SET is_staff = 1 WHERE id = ?", person(site, n)["pk"])


def locked_out(site, n):
    person(site, n)
    site.shell(
        "from axes.models import AccessAttempt;"
        f"AccessAttempt.objects.create(username={n!r}, failures_since_start=5)"
    )


def group(site, n):
    return {"pk": query(site, "INSERT INTO auth_group (name) VALUES (?) RETURNING id", n)[0][0]}


def signing_out(name, path, button, route, **options):
    def prepare(site, n):
        person_with_password(site, n)
        query(site, "UPDATE auth_user SET is_staff = 1 WHERE username = ?", n)
        return {"session": site.cookies[n]}

    count = f"{SESSIONS} WHERE session_key = '{{session}}'"
    options |= {"user": "{n}", "prepare": prepare, "posts_to": route}
    return FormCase(name, path, button, "Sign in", count, **options)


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
        ),
        FormCase(
            "own token",
            "/accounts/tokens/",
            "Revoke {n}",
            "is revoked",
            TOKENS,
            prepare=token_of,
            posts_to="accounts:revoke_token",
        ),
        FormCase(
            "another's token",
            PEOPLE,
            "Revoke {n}",
            "is revoked",
            TOKENS,
            prepare=lambda site, n: person(site, n) and token_of(site, n, n),
            reveal=opens('[aria-label="Revoke {n}"]'),
            posts_to="accounts:revoke_their_token",
        ),
        FormCase(
            "admin: delete token",
            "/admin/accounts/apitoken/{pk}/delete/",
            "Yes, I’m sure",
            "was deleted",
            TOKENS,
            prepare=listed_token,
        ),
        FormCase(
            "admin: delete selected tokens",
            "/admin/accounts/apitoken/?q={n}",
            "Yes, I’m sure",
            "Successfully deleted",
            TOKENS,
            prepare=listed_token,
            reveal=confirmed(action("delete_selected")),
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
        FormCase(
            "open invitation",
            PEOPLE,
            "Revoke",
            "is revoked",
            LINKS,
            prepare=link,
            posts_to="accounts:revoke_invitation",
        ),
        managing("Make a password reset link", "make_reset_link", "Reset link for {n}", LINKS),
        managing("Deactivate", "deactivate", "is signed out", flag("is_active")),
        managing(
            "Reactivate",
            "activate",
            "can sign in",
            flag("is_active"),
            lambda site, n: person(site, n, False),
        ),
        managing("Make staff", "promote", "is now staff", flag("is_staff")),
        managing("Remove from staff", "demote", "is now a member", flag("is_staff"), staff),
        managing(
            "Unlock", "unlock", "can try", "SELECT count(*) FROM axes_accessattempt", locked_out
        ),
        signing_out(
            "sign out",
            "/history/",
            "Sign out",
            "accounts:sign_out",
            reveal=opens("summary.button.ghost:has(bdi)"),
        ),
        signing_out("admin: sign out", "/admin/", "Log out", "admin:logout"),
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
            edits=True,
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
        FormCase(
            "admin: delete selected users",
            "/admin/auth/user/?q={n}",
            "Yes, I’m sure",
            "Successfully deleted",
            USERS,
            prepare=person,
            reveal=confirmed(action("delete_selected")),
        ),
        FormCase(
            "admin: set password",
            "/admin/auth/user/{pk}/password/",
            "Change password",
            "Password changed",
            f"{USERS} WHERE id = {{pk}} AND password != ''",
            {"#id_password1": NEW, "#id_password2": NEW},
            user="{n}-admin",
            prepare=person_and_superuser,
        ),
        FormCase(
            "admin: add group",
            "/admin/auth/group/add/",
            "Save",
            "was added",
            GROUPS,
            {"Name": "{n}"},
            repeatable=True,
        ),
        FormCase(
            "admin: change group",
            "/admin/auth/group/{pk}/change/",
            "Save",
            "was changed",
            f"{GROUPS} WHERE name = '{{n}} too'",
            {"Name": "{n} too"},
            prepare=group,
            edits=True,
        ),
        FormCase(
            "admin: delete group",
            "/admin/auth/group/{pk}/delete/",
            "Yes, I’m sure",
            "was deleted",
            GROUPS,
            prepare=group,
        ),
        FormCase(
            "admin: delete selected groups",
            "/admin/auth/group/?q={n}",
            "Yes, I’m sure",
            "Successfully deleted",
            GROUPS,
            prepare=group,
            reveal=confirmed(action("delete_selected")),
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


@pytest.fixture(scope="module")
def site_to_set_up(tmp_path_factory):
    folder = tmp_path_factory.mktemp("set-up")
    with site_with_shell(folder / "site", {"HOME": str(folder), "HF_HOME": str(folder)}) as site:
        yield site


def without_an_owner(site, n):
    site.shell("from django.contrib.auth.models import User; User.objects.all().delete()")
    path = site.shell("from councilsite.accounts import links; print(links.setup_path())")
    return {"token": path.strip().partition("=")[2]}


class TestSetUp(FormChecks):
    cases = [
        FormCase(
            "set up",
            "/accounts/setup/?token={token}",
            "Create account",
            "What should the council think with?",
            USERS,
            {"Username": "{n}", "Password": NEW, "Password again": NEW},
            user=None,
            prepare=without_an_owner,
        )
    ]

    @pytest.fixture
    def site(self, site_to_set_up):
        return site_to_set_up
