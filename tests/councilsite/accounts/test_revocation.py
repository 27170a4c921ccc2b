import pytest
from django.contrib.auth import get_user
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.test import Client
from django.urls import reverse

from billing.models import Charge
from councillib.owner import site_owner
from councilsite.accounts import links
from councilsite.accounts.tokens import create_token, user_for_token
from tests.discussions.driving import discuss

PASSWORD = "a long and unusual phrase"
NEW_PASSWORD = {"new_password1": PASSWORD, "new_password2": PASSWORD}


@pytest.fixture(autouse=True)
def signed_in(client, owner):
    client.force_login(owner)


def edit(client, user, version="", **flags):
    flags = {name: getattr(user, name) for name in ("is_staff", "is_superuser")} | flags
    ticked = {name: "on" for name, value in ({"is_active": True} | flags).items() if value}
    fields = {"username": user.username, "version": version, **ticked}
    return client.post(reverse("admin:auth_user_change", args=[user.pk]), fields)


def in_the_portal(client, user, active):
    client.post(reverse(f"accounts:{'activate' if active else 'deactivate'}", args=[user.pk]))


def in_the_admin(client, user, active):
    edit(client, user, is_active=active)


def in_a_shell(client, user, active):
    user.is_active = active
    user.save()


def by_update_then_in_the_portal(client, user, active):
    if active:
        in_the_portal(client, user, active)
    else:
        User.objects.filter(pk=user.pk).update(is_active=False)


@pytest.mark.parametrize(
    "set_active", [in_the_portal, in_the_admin, in_a_shell, by_update_then_in_the_portal]
)
def test_reactivation_revives_nothing(client, owner, staff, set_active):
    theirs, token = Client(), create_token(staff, "job")
    theirs.force_login(staff)
    reset, invitation = links.reset_path(owner, staff), links.invitation_path(staff)
    set_active(client, staff, False)
    set_active(client, staff, True)
    assert User.objects.get(pk=staff.pk).is_active
    assert not get_user(theirs).is_authenticated
    assert user_for_token(token) is None
    assert Client().get(reset).status_code == 404
    assert Client().get(invitation).status_code == 404
    assert get_user(client) == owner


def test_a_second_promotion_revives_no_invitation(client, staff):
    invitation = links.invitation_path(staff)
    for action in ("demote", "promote"):
        client.post(reverse(f"accounts:{action}", args=[staff.pk]))
    assert Client().get(invitation).status_code == 404


def by_link(client, user, path):
    Client().post(path, NEW_PASSWORD)


def by_a_superuser(client, user, path):
    address = reverse("admin:auth_user_password_change", args=[user.pk])
    client.post(address, {"password1": PASSWORD, "password2": PASSWORD, "usable_password": "true"})


def by_command(client, user, path):
    user.set_password(PASSWORD)
    user.save()


@pytest.mark.parametrize("reset", [by_link, by_a_superuser, by_command])
def test_a_reset_ends_tokens_and_reset_links(client, owner, member, reset):
    token, path = create_token(member, "job"), links.reset_path(owner, member)
    reset(client, member, path)
    assert user_for_token(token) is None
    assert Client().get(path).status_code == 404


@pytest.mark.parametrize("address", ["/accounts/password/", "/admin/password_change/"])
def test_changing_your_own_password_keeps_your_tokens(client, owner, address):
    token = create_token(owner, "job")
    address = client.get(address).get("Location", address)
    client.post(address, {"old_password": "owner-password", **NEW_PASSWORD})
    assert get_user(client).check_password(PASSWORD)
    assert user_for_token(token) == owner


def test_a_stronger_hash_is_no_reset(member):
    weak = make_password(PASSWORD, salt="short")
    User.objects.filter(pk=member.pk).update(password=weak)
    token = create_token(member, "job")
    User.objects.get(pk=member.pk).check_password(PASSWORD)
    assert User.objects.get(pk=member.pk).password != weak
    assert user_for_token(token) == member


def test_staff_see_and_revoke_the_tokens_of_those_they_manage(client, owner, staff, member):
    token = create_token(member, "nightly job")
    create_token(owner, "the owner's job")
    client.force_login(staff)
    page = client.get(reverse("accounts:people")).text
    assert "nightly job" in page
    assert "s job" not in page
    for holder in (member, owner):
        for each in (member, owner):
            arguments = [holder.pk, *(each.api_tokens.values_list("pk", flat=True) or [0])]
            client.post(reverse("accounts:revoke_their_token", args=arguments))
    assert user_for_token(token) is None
    assert owner.api_tokens.exists()


@pytest.mark.parametrize("flag", ["is_active", "is_staff", "is_superuser"])
def test_the_only_superuser_cannot_step_down(client, owner, flag):
    assert "only superuser" in edit(client, owner, **{flag: False}).text
    second = User.objects.create_superuser("second")
    assert edit(client, owner, **{flag: False}).status_code == 302
    assert site_owner() == (owner if flag == "is_staff" else second)


def test_nobody_deletes_their_own_account(client, owner):
    second = User.objects.create_superuser("second")
    client.post(reverse("admin:auth_user_delete", args=[owner.pk]), {"post": "yes"})
    both = {"action": "delete_selected", "_selected_action": [owner.pk, second.pk], "post": "yes"}
    client.post(reverse("admin:auth_user_changelist"), both)
    assert User.objects.count() == 2


def test_a_stale_tab_does_not_reactivate_someone(client, member):
    page = client.get(reverse("admin:auth_user_change", args=[member.pk]))
    version = page.context["adminform"].form["version"].value()
    assert version in page.text
    in_the_portal(client, member, False)
    refusal = edit(client, member, version)
    assert "Active is now off" in refusal.text
    assert not User.objects.get(pk=member.pk).is_active
    edit(client, member, refusal.context["adminform"].form["version"].value())
    assert User.objects.get(pk=member.pk).is_active


@pytest.mark.django_db(transaction=True)
def test_a_user_who_has_discussed_can_be_deleted_and_their_spending_stays(client, member, loopback):
    loopback.use("anthropic")
    discuss(member)
    charges = Charge.objects.count()
    client.post(reverse("admin:auth_user_delete", args=[member.pk]), {"post": "yes"})
    assert not User.objects.filter(pk=member.pk).exists()
    assert Charge.objects.count() == charges > 0
