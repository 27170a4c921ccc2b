"""The pages on which staff keep groups, and the admin's."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.contrib.auth.models import Group, Permission
from django.db import connection
from django.urls import reverse

from audit.models import Entry
from billing.models import Allowance, PrivacyRule
from councilsite.accounts.sso.models import ClaimedMembership
from discussions import services
from discussions.models import Access, Discussion

MIGRATION = "councilsite.accounts.migrations.0003_groups_without_permissions"


@pytest.fixture
def client(client, staff):
    client.force_login(staff)
    return client


def test_staff_make_fill_rename_and_delete_a_group_and_all_is_logged(client, people):
    page = client.post(reverse("accounts:groups"), {"name": " Design  team "}).url
    for change in ({"people": "ada, BO"}, {"people": "ada"}, {"remove": "@bo"}, {"name": "Art"}):
        assert client.post(page, change).status_code == 302
    assert list(Group.objects.get(name="Art").user_set.all()) == people[:1]
    client.post(f"{page}delete/")
    logged = Entry.objects.filter(action="group", actor="staff").order_by("pk")
    assert list(logged.values_list("detail", flat=True)) == [
        *("Made", "Added ada", "Added bo", "Removed bo"),
        *("Renamed from Design team", "Removed ada", "Deleted"),
    ]


@pytest.mark.parametrize(
    ("sent", "says"),
    [
        ({"people": "di, zed"}, "Nobody here is called “zed”"),
        ({"people": "group:Board"}, "is a group"),
        ({"name": "BOARD"}, "called Board already"),
    ],
)
def test_a_refusal_changes_nothing(client, legal, sent, says):
    Group.objects.create(name="Board")
    assert says in client.post(reverse("accounts:group", args=[legal.pk]), sent).text
    assert Group.objects.get(name="Legal").user_set.count() == 3


def test_the_page_marks_those_whom_the_provider_would_bring_back(client, legal, ada):
    ClaimedMembership.objects.create(group=legal, user=ada)
    page = client.get(reverse("accounts:group", args=[legal.pk]))
    assert page.text.count("From single sign-on") == 1


def test_members_cannot_keep_groups(client, legal, di):
    client.force_login(di)
    page = reverse("accounts:group", args=[legal.pk])
    for address in (reverse("accounts:groups"), page, f"{page}delete/"):
        assert client.post(address, {"people": "di", "name": "Mine"}).status_code == 403


@pytest.mark.parametrize("route", ["accounts:delete_group", "admin:auth_group_delete"])
def test_deleting_says_what_depends_on_it_and_names_no_discussion(client, legal, discussion, route):
    services.share(discussion, legal, Access.READ)
    Allowance.objects.create(group=legal)
    rule = PrivacyRule.objects.create(group=legal, local_only=True)
    page = client.get(reverse(route, args=[legal.pk])).text
    assert "1 discussion will no longer be shared" in page
    assert "Its limits will be lifted" in page
    assert rule.if_group_deleted()[:20] in page
    assert discussion.topic not in page


def test_a_restriction_added_meanwhile_is_not_lifted_unseen(client, legal, discussion):
    services.share(discussion, legal, Access.READ)
    address = reverse("accounts:delete_group", args=[legal.pk])
    seen = client.get(address).context["seen"]
    Allowance.objects.create(group=legal)
    shown = client.post(address, {"seen": seen}, follow=True)
    assert Group.objects.exists()
    client.post(address, {"seen": shown.context["seen"]})
    assert not Group.objects.exists()
    assert Discussion.objects.get().site_access == Access.NONE


def test_the_admin_gives_staff_groups_but_no_permissions_or_users(client, staff):
    permission = Permission.objects.get(codename="change_user")
    sent = {"name": "Mine", "members": staff.pk, "permissions": permission.pk}
    client.post(reverse("admin:auth_group_add"), sent)
    assert list(Group.objects.get().user_set.all()) == [staff]
    assert client.get(reverse("admin:auth_user_changelist")).status_code == 403


def test_the_admin_does_not_undo_a_change_made_meanwhile(client, legal, people, di):
    address = reverse("admin:auth_group_change", args=[legal.pk])
    version = client.get(address).context["adminform"].form["version"].value()
    legal.user_set.remove(people[0])
    sent = {"name": "Legal", "members": [each.pk for each in people], "version": version}
    assert "changed after you opened it" in client.post(address, sent).text
    assert legal.user_set.count() == 2


def test_an_upgrade_moves_a_groups_permissions_to_its_members(legal, ada):
    permission = Permission.objects.get(codename="view_user")
    legal.permissions.add(permission)
    import_module(MIGRATION).move_to_members(apps, SimpleNamespace(connection=connection))
    assert list(ada.user_permissions.all()) == [permission]
    assert not legal.permissions.exists()
