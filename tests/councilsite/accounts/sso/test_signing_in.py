import threading

import flask
import pytest
from django.contrib.auth import get_user
from django.contrib.auth.models import Group, Permission, User
from django.test import Client
from django.urls import get_resolver

from audit.models import Action, Entry
from billing.allowances import allowance
from councilsite.accounts import links
from councilsite.accounts.sso.memberships import is_reserved
from councilsite.accounts.sso.models import Identity, SignOn
from councilsite.accounts.sso.values import DISCOVERY_PATH
from councilsite.accounts.tokens import create_token, user_for_token
from decisions import polls
from decisions.models import Mailbox, Webhook
from tests.groups.conftest import stored
from tests.oidc import CALLBACK, LINK, START
from tests.routes import routes

TOKEN = "/oauth2/token"


def signed_in(client):
    return get_user(client).get_username()


def groups_of(username):
    return sorted(Group.objects.filter(user__username=username).values_list("name", flat=True))


def test_someone_from_an_allowed_domain_joins_as_a_member(client, idp, configure):
    idp.register(f"http://testserver{CALLBACK}")
    configure(join_domains="example.com")
    answer = idp.sign_in(client, "ada", f"{START}?next=/history/", is_staff=True, given_name="Ada")
    ada = get_user(client)
    assert answer.url == "/history/"
    assert (ada.username, ada.email, ada.first_name) == ("ada", "ada@example.com", "Ada")
    assert (ada.is_staff, ada.is_superuser, ada.has_usable_password()) == (False, False, False)
    assert allowance(ada).monthly_budget is not None


def test_the_audit_log_does_not_call_it_a_password(client, idp, open_site):
    idp.sign_in(client, "ada")
    assert "sign-on" in Entry.objects.get(action=Action.SIGN_IN).detail


def test_two_first_sign_ins_at_once_make_one_account(client, idp, open_site, monkeypatch):
    idp.sign_in(Client(), "ada")
    # As if the other had not yet been stored when this one looked.
    found = iter([None, Identity.objects.get()])
    monkeypatch.setattr("councilsite.accounts.sso.identities._identity", lambda _: next(found))
    idp.sign_in(client, "ada")
    assert signed_in(client) == "ada"
    assert User.objects.count() == 2


def test_the_subject_finds_the_account_whatever_else_changes(client, idp, open_site):
    idp.sign_in(Client(), "ada")
    idp.sign_in(client, "ada", email="countess@example.com", preferred_username="countess")
    assert signed_in(client) == "ada"


def test_nobody_joins_by_default(client, idp, configure):
    configure()
    assert idp.sign_in(client, "ada", groups=[""]).status_code == 403
    assert User.objects.count() == 1
    assert Entry.objects.filter(action=Action.FAILED_SIGN_IN).count() == 1


@pytest.mark.parametrize(
    "claims",
    [
        {"email_verified": False},
        {"email": "ada@mail.example.com"},
        {"email": "ada@notexample.com"},
        {"email": "ada@example.com.other.test"},
    ],
)
def test_a_domain_must_be_verified_and_exact(client, idp, open_site, claims):
    assert idp.sign_in(client, "ada", **claims).status_code == 403
    assert not signed_in(client)


def test_a_group_admits_without_an_address_being_kept(client, idp, configure):
    configure(join_groups="cn=legal,ou=teams\nsales", groups_claim="access.roles")
    idp.sign_in(client, "ada", email_verified=False, access={"roles": ["cn=legal,ou=teams"]})
    assert get_user(client).email == ""


def test_a_matching_name_and_address_take_over_nothing(client, idp, open_site, owner):
    User.objects.filter(pk=owner.pk).update(username="Owner", email="owner@example.com")
    idp.sign_in(client, "owner", preferred_username="Owner")
    assert signed_in(client) == "owner2"


def test_another_issuer_inherits_no_subjects(client, idp, open_site, member):
    member.identities.create(issuer="https://old.example.com", subject="ada")
    idp.sign_in(client, "ada")
    assert signed_in(client) == "ada"


def test_a_site_without_an_owner_is_not_claimed(client, idp, db, settings):
    settings.COUNCIL_OIDC = idp.fields | {"join_domains": "example.com"}
    assert "no owner yet" in client.get(START).text


def test_deactivation_ends_the_session_and_keeps_the_person_out(client, idp, open_site):
    idp.sign_in(client, "ada")
    ada = get_user(client)
    ada.is_active = False
    ada.save()
    assert not signed_in(client)
    assert "deactivated" in idp.sign_in(client, "ada").text
    assert not signed_in(client)


def test_whoever_no_longer_qualifies_loses_access_until_they_do(client, idp, configure):
    configure(join_groups="staff", kept_groups="legal")
    idp.sign_in(client, "ada", groups=["staff", "legal"])
    token = create_token(get_user(client), "script")
    assert "no longer" in idp.sign_in(Client(), "ada", groups=["legal"]).text
    assert not signed_in(client)
    assert user_for_token(token) is None
    assert groups_of("ada") == []
    idp.sign_in(client, "ada", groups=["staff"])
    assert signed_in(client) == "ada"


def test_whoever_is_refused_has_no_password_and_is_sent_nothing(idp, configure):
    configure(join_groups="employees")
    idp.sign_in(Client(), "ada", groups=["employees"])
    ada = User.objects.get(username="ada")
    ada.set_password("an unusual phrase")
    ada.save()
    Webhook.objects.create(user=ada)
    Mailbox.objects.create(user=ada, address="ada@home.test")
    idp.sign_in(Client(), "ada")
    ada.refresh_from_db()
    assert not ada.has_usable_password()
    assert not Webhook.objects.exists()
    assert Mailbox.objects.get().recipient == ""
    idp.sign_in(Client(), "ada", groups=["employees"])
    assert Mailbox.objects.get().recipient == "ada@example.com"


def test_an_address_follows_the_provider_once_it_is_verified(idp, configure):
    configure(join_groups="employees")
    idp.sign_in(Client(), "ada", groups=["employees"])
    idp.sign_in(Client(), "ada", groups=["employees"], email="new@example.com")
    idp.sign_in(Client(), "ada", groups=["employees"], email="x@example.com", email_verified=False)
    assert User.objects.get(username="ada").email == "new@example.com"


def test_staff_who_no_longer_qualify_cannot_come_back_by_their_own_invitation(idp, configure):
    configure(join_groups="employees")
    idp.sign_in(Client(), "ada", groups=["employees"])
    User.objects.filter(username="ada").update(is_staff=True)
    invitation = links.invitation_path(User.objects.get(username="ada"))
    idp.sign_in(Client(), "ada")
    assert Client().get(invitation).status_code == 404


def test_a_newcomer_does_not_take_a_groups_name(client, idp, open_site):
    Group.objects.create(name="Legal")
    idp.sign_in(client, "ada", preferred_username="legal")
    assert signed_in(client) == "legal2"


@pytest.mark.parametrize("onward", ["//other.test", "https://other.test/", "/\\other.test", "x:y"])
def test_next_stays_on_this_site(client, idp, open_site, onward):
    assert idp.sign_in(client, "ada", f"{START}?next={onward}").url == "/"


def test_a_session_is_short_until_someone_signs_in(client, idp, open_site, settings):
    client.get(START)
    assert client.session.get_expiry_age() == 3600
    client.post("/accounts/sign-in/", {"username": "owner", "password": "owner-password"})
    assert client.session.get_expiry_age() == settings.SESSION_COOKIE_AGE


def test_variables_set_it_up(client, idp, owner, settings):
    settings.COUNCIL_OIDC = idp.fields | {"join_domains": "example.com", "name": "Acme"}
    assert "Acme" in client.get("/accounts/sign-in/").text
    idp.sign_in(client, "ada")
    assert signed_in(client) == "ada"


class TestGroups:
    @pytest.fixture(autouse=True)
    def kept(self, configure):
        configure(join_domains="example.com", kept_groups="0a1b-2c3d -> Legal; sales")

    def test_only_listed_groups_follow_the_claim(self, idp):
        idp.sign_in(Client(), "ada", groups=["0a1b-2c3d", "unlisted"])
        assert groups_of("ada") == ["Legal"]
        idp.sign_in(Client(), "ada", groups="sales")
        assert groups_of("ada") == ["sales"]
        idp.sign_in(Client(), "ada")
        assert groups_of("ada") == []

    def test_a_group_that_is_taken_off_the_list_keeps_its_people(self, idp):
        idp.sign_in(Client(), "ada", groups=["sales"])
        SignOn.objects.update(kept_groups="0a1b-2c3d -> Legal")
        idp.sign_in(Client(), "ada", groups=["sales"])
        assert groups_of("ada") == ["sales"]

    def test_a_new_name_in_the_list_renames_the_same_group(self, idp):
        idp.sign_in(Client(), "ada", groups=["sales"])
        sales = Group.objects.get(name="sales")
        SignOn.objects.update(kept_groups="sales -> Sellers")
        idp.sign_in(Client(), "ada", groups=["sales"])
        assert Group.objects.get(user__username="ada", name="Sellers") == sales
        idp.sign_in(Client(), "ada")
        assert groups_of("ada") == []

    def test_a_listed_name_is_kept_from_every_other_group(self, idp):
        idp.sign_in(Client(), "ada", groups=["sales"])
        Group.objects.filter(name="sales").update(name="Old")
        assert is_reserved("Sales", Group.objects.create(name="Board"))
        assert is_reserved("Sales", Group())
        assert not is_reserved("Sales", Group.objects.get(name="Old"))

    def test_a_membership_made_by_hand_stays(self, client, idp):
        idp.sign_in(client, "ada", groups=["sales"])
        ada, (legal, sales) = get_user(client), Group.objects.order_by("pk")
        legal.user_set.add(ada)
        sales.user_set.remove(ada)
        sales.user_set.add(ada)
        idp.sign_in(Client(), "ada", groups=["0a1b-2c3d"])
        idp.sign_in(Client(), "ada")
        assert groups_of("ada") == ["Legal", "sales"]

    @pytest.mark.parametrize(("name", "joined"), [("owner", True), ("member", False)])
    def test_those_whom_no_join_rule_binds_still_leave_groups(self, idp, member, name, joined):
        person = User.objects.get(username=name)
        person.identities.create(issuer=idp.url, subject=name, joined=joined)
        idp.sign_in(Client(), name, groups=["sales"])
        assert groups_of(name) == ["sales"]
        idp.sign_in(Client(), name, email="elsewhere@other.test")
        assert groups_of(name) == []

    def test_moving_between_two_groups_of_a_poll_keeps_the_invitation(self, idp, owner):
        idp.sign_in(Client(), "ada", groups=["sales"])
        polls.invite(discussion := stored(owner), list(Group.objects.all()))
        invitations = polls.poll_of(discussion).invitations
        before = invitations.get()
        idp.sign_in(Client(), "ada", groups=["0a1b-2c3d"])
        assert invitations.get() == before

    @pytest.mark.parametrize(("joined", "groups"), [(True, []), (False, ["sales"])])
    def test_nobody_unlinks_to_keep_what_the_provider_gave(
        self, client, idp, member, joined, groups
    ):
        member.identities.create(issuer=idp.url, subject="ada", joined=joined)
        idp.sign_in(client, "ada", groups=groups)
        assert "come from the provider" in client.post("/accounts/sso/unlink/").text
        assert member.identities.exists()

    def test_a_renamed_group_keeps_its_people(self, idp):
        idp.sign_in(Client(), "ada", groups=["sales"])
        Group.objects.filter(name="sales").update(name="Revenue")
        idp.sign_in(Client(), "ada", groups=["sales"])
        assert groups_of("ada") == ["Revenue"]

    def test_a_group_grants_no_permission(self, client, idp):
        idp.sign_in(client, "ada", groups=["sales"])
        Group.objects.get(name="sales").permissions.set(Permission.objects.all())
        assert not get_user(client).has_perm("auth.change_user")

    def test_groups_that_were_left_out_are_not_guessed(self, client, idp):
        idp.sign_in(client, "ada", groups=["sales"])
        assert "too many" in idp.sign_in(Client(), "ada", _claim_names={"groups": "src1"}).text
        assert groups_of("ada") == ["sales"]


class TestLinking:
    @pytest.fixture(autouse=True)
    def as_member(self, client, configure, member):
        configure()
        client.force_login(member)

    def test_the_owner_links_though_nobody_may_join(self, client, idp, owner):
        client.force_login(owner)
        idp.link(client, "owner-password", "boss")
        idp.sign_in(other := Client(), "boss")
        assert signed_in(other) == "owner"

    def test_it_takes_the_password(self, client):
        assert "Refresh" not in client.post(LINK, {"password": "a guess"})

    def test_a_subject_has_one_account(self, client, idp, stranger):
        stranger.identities.create(issuer=idp.url, subject="ada")
        assert "linked to the account stranger" in idp.link(client, "member-password", "ada").text

    def test_a_link_is_not_finished_by_someone_else(self, client, idp, stranger):
        address = client.post(LINK, {"password": "member-password"}).context["address"]
        client.force_login(stranger)
        assert client.get(idp.authorize(address, "ada")).status_code == 403
        assert not Identity.objects.exists()

    def test_a_reset_unlinks_and_a_change_does_not(self, client, idp, member):
        idp.link(client, "member-password", "ada")
        new = dict.fromkeys(["new_password1", "new_password2"], "an unusual phrase")
        client.post("/accounts/password/", {"old_password": "member-password", **new})
        assert member.identities.exists()
        member.set_password("another unusual phrase")
        member.save()
        assert not member.identities.exists()

    def test_unlinking_needs_another_way_in(self, client, idp, member):
        idp.link(client, "member-password", "ada")
        SignOn.objects.update(passwords_off=True)
        assert client.post("/accounts/sso/unlink/").status_code == 400
        SignOn.objects.update(passwords_off=False)
        client.post("/accounts/sso/unlink/")
        assert not member.identities.exists()

    def test_staff_unlink_only_those_whom_they_manage(self, client, idp, staff, owner, member):
        for person in (owner, member):
            person.identities.create(issuer=idp.url, subject=person.username)
        client.force_login(staff)
        for person in (owner, member):
            client.post(f"/accounts/people/{person.pk}/unlink/")
        assert Identity.objects.get().user == owner


@pytest.mark.usefixtures("open_site")
class TestFailures:
    def test_a_callback_works_once_and_in_its_own_browser(self, client, idp):
        back = idp.authorize(client.get(START).url, "ada")
        assert Client().get(back).status_code == 403
        assert TOKEN not in idp.paths
        client.get(back)
        assert client.get(back).url == "/"
        assert idp.paths.count(TOKEN) == 1

    def test_a_code_is_not_sent_for_a_client_that_replaced_its_own(self, client, idp):
        back = idp.authorize(client.get(START).url, "ada")
        SignOn.objects.update(client_id="another")
        assert client.get(back).status_code == 403
        assert TOKEN not in idp.paths

    @pytest.mark.parametrize(
        ("path", "change", "words"),
        [
            (TOKEN, {"nonce": "another"}, "another sign-in"),
            (TOKEN, {"aud": "another"}, "not meant for this site"),
            (TOKEN, {"iss": "https://other.test"}, "not meant for this site"),
            (TOKEN, {"exp": 1}, "expired"),
            (TOKEN, {"sub": ""}, "no ID token"),
            (TOKEN, lambda got: flask.jsonify(got.json | {"id_token": None}), "no ID token"),
            (TOKEN, lambda got: flask.redirect("/elsewhere", 307), "redirects"),
            (TOKEN, lambda got: flask.Response("<html>"), "no token"),
            ("/userinfo", {"sub": "another"}, "two different people"),
            ("/userinfo", lambda got: flask.Response(status=500), "error 500"),
        ],
    )
    def test_a_wrong_answer_lets_nobody_in(self, client, idp, path, change, words):
        idp.changes[path] = change
        assert words in idp.sign_in(client, "ada").text
        assert not signed_in(client)

    def test_a_wrong_secret_is_named_and_not_shown(self, client, idp, configure, caplog):
        idp.register(f"http://testserver{CALLBACK}")
        idp.fields["secret"] = "not-the-secret"
        configure()
        page = idp.sign_in(client, "ada").text
        assert "secret may be wrong" in page
        assert "not-the-secret" not in page + caplog.text

    @pytest.mark.parametrize(
        ("query", "words"),
        [
            ("error=access_denied", "cancelled"),
            ("error=x&error_description=<b>No", "&lt;b&gt;No"),
            ("code=1&iss=https://other.test", "another provider"),
        ],
    )
    def test_what_the_browser_brings_back_is_explained(self, client, idp, query, words):
        state = idp.authorize(client.get(START).url, "ada").rpartition("state=")[2]
        assert words in client.get(f"{CALLBACK}?state={state}&{query}").text

    def test_a_provider_that_is_down(self, client, dead_url):
        SignOn.objects.update(issuer=dead_url, secret_issuer=dead_url)
        page = client.get(START)
        assert page.status_code == 503
        assert "cannot be reached" in page.text

    def test_a_provider_that_never_answers(self, client, idp, settings):
        settings.SOCIALACCOUNT_REQUESTS_TIMEOUT, over = 0.05, threading.Event()
        idp.changes[DISCOVERY_PATH] = lambda got: over.wait(30) and got
        page = client.get(START)
        over.set()
        assert "too long" in page.text

    def test_a_saved_secret_goes_to_no_other_issuer(self, client, idp):
        SignOn.objects.update(secret_issuer="https://old.example.com")
        assert "secret is missing" in client.get(START).text
        assert idp.paths == []


def test_allauth_adds_no_page():
    names = [name for name, _ in routes(get_resolver().url_patterns)]
    assert [name for name in names if "account_" in name] == []


@pytest.mark.slow
def test_commands_do_not_import_the_client(run_council):
    code = "import sys, councilsite.urls; print({'requests', 'jwt'} & set(sys.modules))"
    assert run_council("shell", "--no-imports", "-c", code).stdout == "set()\n"
