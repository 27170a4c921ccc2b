"""The pages on which staff keep groups, and the admin's."""

import sqlite3
from contextlib import closing

import pytest
from django.contrib.auth.models import Group, Permission, User
from django.urls import reverse

from audit.models import Entry
from billing.models import Allowance, PrivacyRule
from councilsite.accounts.sso.models import ClaimedMembership
from councilsite.home import DATABASE_FILE
from discussions import services
from discussions.models import Access, Discussion
from tests.groups.conftest import group_of
from tests.released_home import unpack
from tests.site import Site

RELEASED_GROUP = """
INSERT INTO auth_group (id, name) VALUES (1, 'Helpdesk');
INSERT INTO auth_user_groups (user_id, group_id)
    SELECT id, 1 FROM auth_user WHERE username = 'member';
INSERT INTO auth_group_permissions (group_id, permission_id)
    SELECT 1, id FROM auth_permission WHERE codename = 'view_user';
"""
UPGRADED = """
from django.contrib.auth.models import User
member = User.objects.get(username="member")
print(*member.groups.all(), *member.get_all_permissions())
"""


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


def test_the_admin_gives_staff_groups_but_no_permissions_or_users(client, ada):
    permission = Permission.objects.get(codename="change_user")
    sent = {"name": "Mine", "members": ada.pk, "permissions": permission.pk}
    client.post(reverse("admin:auth_group_add"), sent)
    assert list(Group.objects.get().user_set.all()) == [ada]
    assert client.get(reverse("admin:auth_user_changelist")).status_code == 403


def by_page(client, group, people):
    before = set(group.user_set.all())
    page = reverse("accounts:group", args=[group.pk])
    for person in set(people) ^ before:
        client.post(page, {"remove" if person in before else "people": f"@{person}"})


def by_admin(client, group, people):
    sent = {"name": group.name, "members": [each.pk for each in people]}
    client.post(reverse("admin:auth_group_change", args=[group.pk]), sent)


@pytest.mark.parametrize("set_members", [by_page, by_admin])
class TestWhoMovesWhom:
    def test_staff_add_neither_themselves_nor_other_staff(self, client, ada, staff, set_members):
        group = group_of("Legal", ada)
        for person in (staff, User.objects.create_user("colleague", is_staff=True)):
            set_members(client, group, [ada, person])
        assert list(group.user_set.all()) == [ada]

    def test_staff_move_members_around_staff_who_stay(self, client, owner, ada, di, set_members):
        group = group_of("Legal", owner, ada)
        set_members(client, group, [ada])
        set_members(client, group, [owner, ada, di])
        assert set(group.user_set.all()) == {owner, ada, di}

    def test_staff_add_nobody_to_a_group_of_other_staff(self, client, owner, di, set_members):
        board = group_of("Board", owner)
        set_members(client, board, [owner, di])
        assert list(board.user_set.all()) == [owner]

    def test_staff_add_members_to_a_group_that_they_are_in(self, client, staff, di, set_members):
        board = group_of("Board", staff)
        set_members(client, board, [staff, di])
        assert set(board.user_set.all()) == {staff, di}

    def test_a_superuser_moves_anyone(self, client, owner, staff, set_members):
        client.force_login(owner)
        board = group_of("Board", staff)
        set_members(client, board, [owner])
        assert list(board.user_set.all()) == [owner]


def test_staff_only_look_at_a_group_of_other_staff(client, owner):
    board = group_of("Board", owner)
    page = reverse("accounts:group", args=[board.pk])
    selected = {"action": "delete_selected", "_selected_action": board.pk, "post": "yes"}
    assert "Only staff are in this group" in client.get(page).text
    assert ">owner<" in client.get(reverse("admin:auth_group_change", args=[board.pk])).text
    assert client.post(page, {"name": "Old"}).status_code == 403
    assert client.post(f"{page}delete/").status_code == 403
    assert client.post(reverse("admin:auth_group_changelist"), selected).status_code == 403


def test_a_group_is_not_renamed_into_the_providers_hands(client, legal, settings):
    settings.COUNCIL_OIDC = {"kept_groups": "everyone -> All"}
    page = client.post(reverse("accounts:group", args=[legal.pk]), {"name": "all"})
    assert "would then fill this group" in page.text


def test_the_admin_promises_no_permissions_from_groups(client, owner):
    client.force_login(owner)
    page = client.get(reverse("admin:auth_user_change", args=[owner.pk]))
    assert "give no permissions" in page.text


def test_the_admin_does_not_undo_a_change_made_meanwhile(client, legal, people, di):
    address = reverse("admin:auth_group_change", args=[legal.pk])
    version = client.get(address).context["adminform"].form["version"].value()
    legal.user_set.remove(people[0])
    sent = {"name": "Legal", "members": [each.pk for each in people], "version": version}
    assert "changed after you opened it" in client.post(address, sent).text
    assert legal.user_set.count() == 2


@pytest.mark.slow
def test_an_upgrade_keeps_a_group_and_what_it_let_its_members_do(home):
    unpack(home)
    with closing(sqlite3.connect(home / DATABASE_FILE)) as database:
        database.executescript(RELEASED_GROUP)
    assert Site(home, {}).shell(UPGRADED).split() == ["Helpdesk", "auth.view_user"]
