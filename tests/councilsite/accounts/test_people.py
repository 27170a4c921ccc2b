import pytest
from django.contrib.auth import get_user
from django.contrib.auth.models import User
from django.test import Client
from django.urls import reverse

from councilsite.accounts import links
from councilsite.accounts.models import Link

PEOPLE = "/accounts/people/"
ACTIONS = ["make_reset_link", "unlock", "deactivate", "activate", "promote", "demote"]


def act(client, action, target):
    return client.post(reverse(f"accounts:{action}", args=[target.pk]))


def statuses(client, person):
    return {act(client, action, person).status_code for action in ACTIONS}


def test_members_manage_nobody(client, owner, member, stranger):
    links.invitation_path(owner)
    client.force_login(member)
    assert client.get(PEOPLE).status_code == client.post(PEOPLE, {"note": "x"}).status_code == 403
    assert act(client, "revoke_invitation", Link.objects.get()).status_code == 403
    assert statuses(client, stranger) == {403}


def test_staff_cannot_take_over_their_equals_or_betters(client, owner, staff, member):
    colleague = User.objects.create_user("colleague", is_staff=True)
    hidden_superuser = User.objects.create_user("hidden", is_superuser=True)
    client.force_login(staff)
    for person in (owner, staff, colleague, hidden_superuser):
        assert statuses(client, person) == {403}
    assert act(client, "promote", member).status_code == 403
    client.post(PEOPLE, {"note": "", "makes_staff": "on"})
    assert not Link.objects.get().makes_staff


def test_nobody_manages_the_owner(client, owner):
    client.force_login(User.objects.create_superuser("second"))
    assert statuses(client, owner) == {403}


def test_the_owner_chooses_staff(client, owner, member):
    client.force_login(owner)
    act(client, "promote", member)
    assert User.objects.get(pk=member.pk).is_staff
    act(client, "demote", member)
    assert not User.objects.get(pk=member.pk).is_staff


def test_an_invitation_is_shown_once_listed_and_revoked(client, staff, settings):
    settings.COUNCIL_URL = "http://council.test:8000"
    client.force_login(staff)
    made = client.post(PEOPLE, {"note": "<b>design</b>"})
    url = made.context["secret"]
    assert url.startswith("http://council.test:8000/accounts/invitation/?token=")
    assert "no-store" in made["Cache-Control"]
    listing = client.get(PEOPLE).text
    assert "&lt;b&gt;design" in listing
    assert url not in listing
    assert Client().get(url).status_code == 302
    act(client, "revoke_invitation", Link.objects.get())
    assert Client().get(url).status_code == 404


def test_staff_make_a_reset_link_for_a_member(client, staff, member):
    client.force_login(staff)
    url = act(client, "make_reset_link", member).context["secret"]
    assert Client().get(url, follow=True).context["link"].user == member


def test_deactivation_signs_out_and_can_be_undone(client, staff, member):
    theirs = Client()
    theirs.force_login(member)
    client.force_login(staff)
    act(client, "deactivate", member)
    assert not get_user(theirs).is_authenticated
    act(client, "activate", member)
    assert User.objects.get(pk=member.pk).is_active


@pytest.mark.parametrize("action", ACTIONS)
def test_following_a_link_changes_nobody(client, owner, member, action):
    client.force_login(owner)
    assert client.get(reverse(f"accounts:{action}", args=[member.pk])).status_code == 405


def test_staff_use_the_admin_but_cannot_edit_users(client, staff, member):
    client.force_login(staff)
    assert client.get(reverse("admin:index")).status_code == 200
    assert client.get(reverse("admin:settings_app_connection_changelist")).status_code == 200
    assert client.get(reverse("admin:auth_user_change", args=[staff.pk])).status_code == 403
    assert client.get(reverse("admin:auth_user_add")).status_code == 403
    assert not member.has_perm("councilors.view_councilor")
