import pytest
from django.contrib.auth import get_user
from django.contrib.auth.models import Group, Permission, User
from django.core.management import call_command
from django.test import Client

from audit.models import Action, Entry
from councilsite.accounts import links
from councilsite.accounts.sso.models import SignOn
from councilsite.accounts.sso.values import DISCOVERY_PATH
from tests.oidc import CALLBACK

PAGE, ADMIN = "/accounts/sso/", "/admin/accounts/signon/1/change/"
PHRASE = "a long and unusual phrase"


@pytest.fixture
def save(client, idp, owner):
    client.force_login(owner)

    def save(page=PAGE, **fields):
        """Returns the form's errors."""
        answer = client.post(page, idp.fields | {"groups_claim": "groups"} | fields)
        return {} if answer.status_code == 302 else answer.context["form"].errors

    return save


@pytest.mark.parametrize("page", [PAGE, ADMIN])
def test_it_works_as_soon_as_it_is_saved(client, idp, save, page):
    client.get("/admin/accounts/signon/")
    save(page, issuer=f"{idp.url}{DISCOVERY_PATH}", join_domains="@Example.com", kept_groups="x")
    assert Group.objects.get().name == "x"
    idp.sign_in(other := Client(), "ada")
    assert get_user(other).username == "ada"
    shown = client.get(page).text
    assert f"http://testserver{CALLBACK}" in shown
    assert idp.fields["secret"] not in f"{shown}{SignOn.objects.values()[0]}"
    logged = " ".join(entry.detail for entry in Entry.objects.filter(action=Action.SETTINGS))
    assert idp.url in logged
    assert idp.fields["secret"] not in logged


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"issuer": "https://other.test"}, "its issuer is https://other.test"),
        ({"issuer": None}, "does not describe"),
        ({"token_endpoint": "http://other.test/token"}, "not https"),
    ],
)
def test_discovery_is_checked(idp, save, change, words):
    idp.changes[DISCOVERY_PATH] = change
    assert words in save()["issuer"][0]
    assert not SignOn.objects.exists()


def test_the_secret_is_kept_for_its_own_issuer_only(idp, save, dead_url):
    save()
    assert not save(secret="", name="Acme")
    assert SignOn.current().secret() == idp.fields["secret"]
    assert list(save(secret="", issuer=dead_url)) == ["secret"]
    save(secret="", issuer="")
    assert SignOn.current().encrypted_secret == ""


def test_staff_choose_who_joins_and_nothing_else(client, idp, save, staff, dead_url):
    save()
    staff.user_permissions.set(Permission.objects.filter(codename__endswith="signon"))
    client.force_login(staff)
    save(issuer=dead_url, secret="theirs", passwords_off="on", join_domains="example.com")
    save(join_domains="example.com", kept_groups="everyone -> Board")
    saved = SignOn.current()
    assert saved.kept_groups == ""
    assert (saved.issuer, saved.secret()) == (idp.url, idp.fields["secret"])
    assert (saved.passwords_off, saved.join_domains) == (False, "example.com")
    assert client.get(ADMIN).status_code == 403


def test_members_cannot_open_it(client, member):
    client.force_login(member)
    assert client.get(PAGE).status_code == 403


def test_variables_win_and_are_not_stored(client, idp, save, settings, dead_url):
    settings.COUNCIL_OIDC = idp.fields | {"join_domains": "example.com"}
    assert not save(issuer=dead_url, join_domains="other.test", name="Acme")
    assert (SignOn.current().issuer, SignOn.current().name) == (idp.url, "Acme")
    assert (SignOn.stored().issuer, SignOn.stored().join_domains) == ("", "")
    assert idp.fields["secret"] not in client.get(PAGE).text


def test_passwords_go_off_only_with_two_ways_in(idp, save, owner):
    save()
    assert "someone has signed in" in save(passwords_off="on")["passwords_off"][0]
    owner.identities.create(issuer=idp.url, subject="boss")
    assert "passwords_off" in save(passwords_off="on", client_id="untried")
    assert not save(passwords_off="on")
    assert "passwords_off" in save(passwords_off="on", issuer="")


def test_passwords_stay_on_while_the_owner_has_none(client, idp, save, owner):
    save()
    owner.identities.create(issuer=idp.url, subject="boss")
    owner.set_unusable_password()
    owner.save()
    client.force_login(owner)
    assert "changepassword owner" in save(passwords_off="on")["passwords_off"][0]


def test_passwords_come_back_while_the_provider_is_down(idp, configure, save):
    configure(passwords_off=True)
    idp.changes[DISCOVERY_PATH] = {"issuer": None}
    save(secret="")
    assert not SignOn.current().passwords_off


class TestPasswordsOffByVariable:
    @pytest.fixture(autouse=True)
    def off(self, db, settings, idp, dead_url):
        settings.COUNCIL_OIDC = idp.fields | {"issuer": dead_url, "passwords_off": True}

    def test_a_new_site_still_gets_its_owner(self, client):
        page = client.get(links.setup_path()).url
        client.post(page, {"username": "first", "password1": PHRASE, "password2": PHRASE})
        assert get_user(client).is_superuser

    def test_an_owner_with_no_password_is_given_one_on_the_server(self, client, monkeypatch):
        User.objects.create_superuser("heir")
        monkeypatch.setattr("getpass.getpass", lambda prompt: PHRASE)
        call_command("changepassword", "heir")
        client.post("/accounts/sign-in/", {"username": "heir", "password": PHRASE})
        assert get_user(client).username == "heir"


class TestPasswordsOff:
    @pytest.fixture(autouse=True)
    def off(self, configure):
        configure(passwords_off=True)

    @pytest.mark.parametrize(("name", "gets_in"), [("owner", True), ("staff", False)])
    def test_only_the_owner_signs_in_with_one(self, client, staff, name, gets_in):
        client.post("/accounts/sign-in/", {"username": name, "password": f"{name}-password"})
        assert get_user(client).is_authenticated == gets_in

    def test_no_link_is_made(self, client, owner, member):
        client.force_login(owner)
        assert client.post("/accounts/people/").status_code == 403
        assert client.post(f"/accounts/people/{member.pk}/reset-link/").status_code == 403

    def test_earlier_links_do_not_open(self, client, owner, member):
        for path in (links.invitation_path(owner), links.reset_path(owner, member)):
            assert "turned off" in client.post(path).text

    @pytest.mark.parametrize(("name", "changes"), [("owner", True), ("member", False)])
    def test_only_the_owner_changes_one(self, client, member, name, changes):
        client.force_login(User.objects.get(username=name))
        new = {"new_password1": PHRASE, "new_password2": PHRASE}
        client.post("/accounts/password/", {"old_password": f"{name}-password", **new})
        assert User.objects.get(username=name).check_password(PHRASE) == changes

    def test_the_admin_gives_none_and_leaves_the_owners(self, client, owner, member):
        client.force_login(owner)
        new = {"password1": PHRASE, "password2": PHRASE, "usable_password": "true"}
        assert "turned off" in client.post(f"/admin/auth/user/{member.pk}/password/", new).text
        assert "turned off" in client.post("/admin/auth/user/add/", {"username": "x", **new}).text
        unset = {"usable_password": "false", "unset-password": "1"}
        refusal = client.post(f"/admin/auth/user/{owner.pk}/password/", unset)
        assert "owner needs a password" in refusal.text
