from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from django.contrib.auth import get_user
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import models
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from billing.models import Charge
from councilors.models import Collection, Councilor, delete_if_personal
from councilsite.accounts import links
from councilsite.accounts.models import Link
from councilsite.accounts.setup import owner_fields

pytestmark = pytest.mark.django_db

PASSWORD = "a long and unusual phrase"
NEW_PASSWORD = {"new_password1": PASSWORD, "new_password2": PASSWORD}


def account(username):
    return {"username": username, "password1": PASSWORD, "password2": PASSWORD}


def ownerless_councilor():
    return Councilor.objects.create(collection=Collection.objects.create())


def submit(client, path, data):
    return client.post(client.get(path).get("Location", urlsplit(path).path), data)


def test_the_setup_link_makes_the_owner_and_signs_them_in(client):
    response = submit(client, links.setup_path(), account("first"))
    assert response.url == reverse("settings_app:welcome")
    user = get_user(client)
    assert (user.username, user.is_superuser, user.is_staff) == ("first", True, True)
    assert links.setup_path() is None


def test_setup_links_from_several_starts_make_one_owner(client):
    first, second = links.setup_path(), links.setup_path()
    submit(client, first, account("first"))
    assert submit(Client(), second, account("second")).status_code == 404
    assert User.objects.count() == 1


@pytest.mark.parametrize("query", ["", "?token=", "?token=wrong", "?token=%00%ff"])
def test_setup_needs_its_token(client, query):
    links.setup_path()
    assert client.post(reverse("accounts:setup") + query, account("first")).status_code == 404
    assert not User.objects.exists()


def test_createsuperuser_completes_setup(client):
    path = links.setup_path()
    councilor = ownerless_councilor()
    call_command("createsuperuser", "--noinput", "--username=first", "--email=", verbosity=0)
    councilor.refresh_from_db()
    assert councilor.owner.username == "first"
    assert client.get(path).status_code == 404


def test_a_later_superuser_adopts_nothing(owner):
    councilor = ownerless_councilor()
    User.objects.create_superuser("second")
    councilor.refresh_from_db()
    assert councilor.owner is None


def test_deleting_a_user_never_leaves_their_own_rows_to_the_operator():
    # What they spent stays in the site's totals.
    rules = {field.remote_field.on_delete for field in owner_fields() if field.model is not Charge}
    assert rules
    # The library's rule keeps only what staff ran for the site, and has its own test.
    assert rules <= {models.CASCADE, models.PROTECT, models.RESTRICT, delete_if_personal}


def test_an_invitation_works_once(client, owner):
    path = links.invitation_path(owner)
    assert submit(client, path, {**account("guest"), "is_staff": "on"}).url == "/"
    assert (get_user(client).username, get_user(client).is_staff) == ("guest", False)
    assert submit(Client(), path, account("again")).status_code == 404


def test_a_link_opened_in_two_browsers_is_spent_once(owner):
    links.invitation_path(owner)
    one, other = Link.objects.get(), Link.objects.get()
    assert (links.spend(one), links.spend(other)) == (True, False)


def test_an_invitation_to_staff(client, owner):
    submit(client, links.invitation_path(owner, makes_staff=True), account("guest"))
    assert (get_user(client).is_staff, get_user(client).is_superuser) == (True, False)


@pytest.mark.parametrize(
    "mistake", [{"username": "OWNER"}, {"password2": "x"}, {"password1": "1", "password2": "1"}]
)
def test_a_mistake_does_not_spend_the_link(client, owner, mistake):
    path = links.invitation_path(owner)
    assert submit(client, path, account("guest") | mistake).context["form"].errors
    assert submit(client, path, account("guest")).status_code == 302


def test_links_expire(client, owner):
    path = links.invitation_path(owner)
    client.get(path)
    Link.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert submit(client, path, account("guest")).status_code == 404


def test_a_link_serves_only_its_purpose(client, owner):
    query = urlsplit(links.invitation_path(owner)).query
    assert client.get(f"{reverse('accounts:reset')}?{query}").status_code == 404


def test_the_token_is_neither_stored_nor_left_in_the_address(client, owner):
    path = links.invitation_path(owner)
    token = path.partition("token=")[2]
    page = client.get(path, follow=True)
    assert page.redirect_chain == [(f"/accounts/invitation/?link={Link.objects.get().pk}", 302)]
    assert page["Referrer-Policy"] == "same-origin"
    assert token not in f"{page.text} {Link.objects.values().get()} {dict(client.session)}"


@pytest.mark.parametrize("change", [{"is_active": False}, {"is_staff": False}])
def test_links_lapse_with_their_maker(client, staff, member, change):
    paths = links.invitation_path(staff), links.reset_path(staff, member)
    User.objects.filter(pk=staff.pk).update(**change)
    assert [client.get(path).status_code for path in paths] == [404, 404]


def test_a_reset_link_sets_the_password_once_and_ends_other_sessions(client, staff, member):
    elsewhere = Client()
    elsewhere.force_login(member)
    replaced, path = links.reset_path(staff, member), links.reset_path(staff, member)
    assert client.get(replaced).status_code == 404
    submit(client, path, NEW_PASSWORD)
    assert get_user(client).check_password(PASSWORD)
    assert not get_user(elsewhere).is_authenticated
    assert client.get(path).status_code == 404


def test_a_reset_link_lapses_when_its_member_is_promoted(client, staff, member):
    path = links.reset_path(staff, member)
    User.objects.filter(pk=member.pk).update(is_staff=True)
    assert submit(client, path, NEW_PASSWORD).status_code == 404


def test_changing_the_password_voids_a_reset_link(client, staff, member):
    path = links.reset_path(staff, member)
    client.force_login(member)
    client.post(reverse("accounts:password"), {"old_password": "member-password", **NEW_PASSWORD})
    assert get_user(client).check_password(PASSWORD)
    assert client.get(path).status_code == 404


def test_each_of_two_open_reset_links_sets_its_own_password(client, staff, member, stranger):
    first, second = (client.get(links.reset_path(staff, each)).url for each in (member, stranger))
    client.post(first, NEW_PASSWORD)
    assert User.objects.get(pk=member.pk).check_password(PASSWORD)
    assert not User.objects.get(pk=stranger.pk).check_password(PASSWORD)
    client.post(second, NEW_PASSWORD)
    assert get_user(client) == stranger


def test_a_links_address_is_useless_in_another_browser(client, staff, member):
    address = client.get(links.reset_path(staff, member)).url
    assert Client().post(address, NEW_PASSWORD).status_code == 404


def test_whoever_used_a_link_is_not_told_that_it_is_dead(client, owner):
    address = client.get(links.invitation_path(owner)).url
    client.post(address, account("guest"))
    assert client.post(address, account("guest")).url == "/"
