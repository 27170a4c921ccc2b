import itertools

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.urls import reverse

from audit.models import Entry
from decisions import comments
from decisions.notifications import inbox
from discussions import access, grants, history, services, sharing
from discussions.live.viewer import Viewer, survey
from discussions.models import Access
from discussions.sharing import Circle
from tests.councilsite.api.conftest import Caller
from tests.groups.conftest import group_of, stored


def dialog(client, discussion, **change):
    client.force_login(discussion.owner)
    address = reverse("discussions:share", args=[discussion.pk])
    return " ".join((client.post(address, change) if change else client.get(address)).text.split())


def test_access_follows_membership(discussion, legal, di, leave):
    services.share(discussion, legal, Access.COMMENT)
    assert access.level_of(di, discussion) == Access.NONE
    legal.user_set.add(di)
    assert access.level_of(di, discussion) == Access.COMMENT
    assert list(history.find(di)) == [discussion]
    leave(legal, di)
    assert access.level_of(di, discussion) == Access.NONE
    assert not history.find(di)


def test_the_highest_share_holds_and_lists_it_once(discussion, legal, ada):
    services.share(discussion, ada, Access.READ)
    services.share(discussion, legal, Access.TAKE_PART)
    services.share(discussion, group_of("Board", ada), Access.COMMENT)
    assert access.level_of(ada, discussion) == Access.TAKE_PART
    assert list(history.find(ada)) == [discussion]


def test_the_rule_and_its_reverse_agree(owner, legal, ada, di):
    for chosen in itertools.product([False, True], repeat=3):
        discussion = stored(owner)
        for whom in itertools.compress([None, legal, di], chosen):
            services.share(discussion, whom, Access.READ)
        allowed = {each for each in (owner, ada, di) if access.level_of(each, discussion)}
        assert set(access.reached(discussion)) & {owner, ada, di} == allowed


def test_an_open_page_notices_leaving(client, discussion, legal, ada, leave):
    services.share(discussion, legal, Access.READ)
    client.force_login(ada)
    viewer = Viewer(discussion.pk, ada, client.session.session_key, None, None)
    assert survey([viewer]).changes == {viewer: Access.READ}
    assert survey([viewer]).changes == {}
    leave(legal, ada)
    assert survey([viewer]).changes == {viewer: Access.NONE}


def test_a_leaver_loses_pages_exports_and_notifications(client, discussion, owner, legal, ada):
    services.share(discussion, legal, Access.COMMENT)
    comments.post(discussion, owner, "@ada?")
    api = Caller(ada)
    client.force_login(ada)

    def reach():
        page, read = (
            client.get(discussion.get_absolute_url()),
            api.get(f"discussions/{discussion.pk}"),
        )
        return page.status_code, read.status_code, inbox.notifications(ada).count()

    assert reach() == (200, 200, 1)
    legal.user_set.remove(ada)
    assert reach() == (404, 404, 0)


def test_a_follow_up_is_shared_with_the_group_and_not_its_members(discussion, owner, legal, ada):
    services.share(discussion, legal, Access.READ)
    later = stored(owner, parent=discussion)
    grants.copy_sharing(discussion, later)
    assert str(sharing.circle_of(later)) == "the group Legal"
    legal.user_set.remove(ada)
    assert not access.level_of(ada, later)


def test_a_group_surely_reads_only_what_is_shared_with_it(discussion, legal, people):
    for person in people:
        services.share(discussion, person, Access.READ)
    assert not Circle(frozenset([legal])).can_read(discussion, "")
    other = stored(discussion.owner)
    services.share(other, legal, Access.READ)
    assert Circle(frozenset([legal, people[0]])).can_read(other, "")
    assert not Circle(frozenset([people[3]])).can_read(other, "")


def test_the_dialog_says_who_keeps_access_through_a_group(client, discussion, legal, ada):
    assert "Group of 3" in dialog(client, discussion, username="legal", access=Access.COMMENT)
    lower = dialog(client, discussion, username="ada", access=Access.READ)
    assert "They can comment all the same, because everyone in <bdi>Legal</bdi> can" in lower
    removed = dialog(client, discussion, username="@ada", access=Access.NONE)
    assert "still has access, because everyone in <bdi>Legal</bdi> can comment" in removed
    assert "still has" not in dialog(client, discussion, username="group:Legal", access=Access.NONE)
    assert not access.level_of(ada, discussion)


def test_the_dialog_suggests_only_a_members_own_groups(client, legal, ada):
    group_of("Layoffs")
    shown = dialog(client, stored(ada))
    assert "group:Legal" in shown
    assert "Layoffs" not in shown


def test_the_api_shares_with_a_group_and_unshares_the_deactivated(
    discussion, owner, legal, ada, di
):
    api, address = Caller(owner), f"discussions/{discussion.pk}/shares"
    api.post(address, {"user": "group:legal", "access": "read"})
    assert access.level_of(ada, discussion) == Access.READ
    services.share(discussion, di, Access.READ)
    User.objects.filter(pk=di.pk).update(is_active=False)
    assert api.post(address, {"user": "di", "access": "comment"}).status_code == 422
    assert api.post(address, {"user": "di", "access": "none"}).status_code == 201
    assert not discussion.shares.filter(user=di).exists()


def test_a_mention_tells_those_members_who_can_open_it(discussion, owner, legal, ada):
    services.share(discussion, ada, Access.READ)
    posted = comments.post(discussion, owner, "Over to @legal.")
    assert posted.mentioned == [ada]
    assert posted.partly_reached == [legal]
    assert posted.unreached == []


def test_a_mention_means_the_person_before_the_group(discussion, owner, legal, people):
    namesake = User.objects.create_user("legal")
    services.share(discussion, None, Access.READ)
    assert comments.post(discussion, owner, "@legal").mentioned == [namesake]
    assert comments.post(discussion, owner, "@group:legal").mentioned == people[:3]


def test_sharing_is_logged_without_its_words(discussion, legal):
    services.share(discussion, legal, Access.READ)
    logged = Entry.objects.filter(action="sharing").values_list("subject", "detail")
    assert list(logged) == [(f"discussion {discussion.pk}", "Can read: group Legal")]


@pytest.mark.skipif(connection.vendor != "sqlite", reason="It reads SQLite's plan.")
def test_a_list_reads_shares_only_through_their_indexes(ada):
    plan = history.find(ada).explain()
    assert "shares_by_person" in plan
    assert "shares_by_group" in plan
