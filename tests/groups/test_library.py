import pytest
from django.urls import reverse

from councillib.errors import CouncilError
from councilors import services
from councilors.models import Councilor
from discussions import saved_panels
from settings_app.backends.catalog import Backends
from tests.councilors.helpers import FIELDS, run, seated, write_councilor
from tests.councilsite.api.conftest import Caller
from tests.groups.conftest import group_of


@pytest.fixture
def coach(member, legal):
    row = services.create(member, FIELDS)
    services.share(row, member, False, [legal])
    return row


def sees(user, handle="coach"):
    return Councilor.objects.visible_to(user).filter(handle=handle).count()


def panels_of(user):
    return {each.name: each.councilor_ids for each in saved_panels.available(user) if each.pk}


def test_members_seat_a_councilor_but_cannot_edit_it(coach, member, legal, ada, di, staff):
    services.share(coach, member, False, [legal, group_of("Board", ada)])
    assert [sees(each) for each in (ada, di, staff)] == [1, 0, 0]
    assert seated("coach", ada).name == "Coach"
    assert not coach.may_edit(ada)


def test_a_leaver_cannot_seat_it(coach, legal, ada):
    legal.user_set.remove(ada)
    with pytest.raises(CouncilError, match="no councilor called"):
        seated("coach", ada)


def test_making_it_private_takes_it_from_its_groups(coach, member, ada):
    services.share(coach, member, False)
    assert not sees(ada)


def test_deleting_the_group_publishes_nothing(coach, member, legal, di):
    saved_panels.save(member, "Pair", ["coach"], groups=[legal])
    legal.delete()
    assert not sees(di)
    assert not panels_of(di)


def test_a_collection_passes_its_groups_to_later_councilors(owner, legal, ada, di, tmp_path):
    write_councilor(tmp_path / "team" / "lawyer")
    collection = services.add_collection(str(tmp_path / "team"), owner).collection
    services.share_collection(collection, owner, False, [legal])
    write_councilor(tmp_path / "team" / "medic")
    services.discover_all()
    assert [sees(ada, "lawyer"), sees(ada, "medic")] == [1, 1]
    assert [sees(di, "lawyer"), sees(di, "medic")] == [0, 0]


def test_what_staff_ran_for_a_group_outlives_them_and_a_members_does_not(coach, member, staff, ada):
    kept = services.create(staff, FIELDS, slug="kept")
    services.share(kept, staff, False, list(coach.groups.all()))
    member.delete()
    staff.delete()
    assert [sees(ada, "kept"), sees(ada)] == [1, 0]


def test_the_page_shares_only_with_groups_that_it_offers(client, legal, ada, people):
    row, other = services.create(ada, FIELDS), group_of("Layoffs")
    page = reverse("councilors:groups", args=[row.pk])
    client.force_login(ada)
    assert "Layoffs" not in client.post(page, {"groups": other.pk}).text
    assert not row.groups.exists()
    assert "Coach is shared with Legal" in client.post(page, {"groups": legal.pk}, follow=True).text
    client.force_login(people[1])
    assert client.post(page, {}).status_code == 403


def test_the_api_shares_a_councilor_and_takes_it_back(legal, member, ada):
    services.create(member, FIELDS)
    api = Caller(member)
    assert api.patch("councilors/coach", {"groups": ["legal"], "shared": True}).status_code == 422
    assert api.patch("councilors/coach", {"groups": ["legal"]}).json()["groups"] == ["Legal"]
    api.patch("councilors/coach", {"description": "Asks twice"})
    assert Caller(ada).get("councilors/coach").json()["groups"] == []
    api.patch("councilors/coach", {"groups": []})
    assert not sees(ada)


def test_a_panel_reaches_its_group_until_it_is_made_private(coach, member, ada, di):
    run("panel", "save", "--user", "member", "Pair", "coach", "critic", "--group", "legal")
    saved_panels.save(member, "Pair", ["coach"])
    assert panels_of(ada) == {"Pair": ["coach"]}
    assert not panels_of(di)
    run("panel", "save", "--user", "member", "Pair", "coach", "--private")
    assert not panels_of(ada)


def test_a_panel_is_shared_no_wider_than_its_councilors(coach, member, legal):
    with pytest.raises(CouncilError, match="not shared with Board"):
        saved_panels.save(member, "Pair", ["coach"], groups=[legal, group_of("Board")])
    with pytest.raises(CouncilError, match="for groups only"):
        saved_panels.save(member, "Pair", ["coach"], shared=True)


def test_a_panel_neither_names_nor_seats_a_councilor_taken_back(coach, member, legal, ada):
    saved_panels.save(member, "Pair", ["coach", "critic"], groups=[legal])
    services.share(coach, member, False)
    refs, absent = saved_panels.members(ada, saved_panels.find(ada, "pair"), Backends(ada))
    assert refs == ["critic"]
    assert absent == ["1 of its councilors cannot be seated: removed, or not shared with you."]
    assert "coach" not in Caller(ada).get("panels").text
    assert panels_of(member) == {"Pair": ["coach", "critic"]}


def test_a_groups_panel_cannot_pass_for_another(member, stranger, legal, ada):
    saved_panels.save(member, "Pricing", ["critic"], groups=[legal])
    saved_panels.save(stranger, "Pricing", ["creative"], shared=True)
    assert panels_of(ada) == {"Pricing": ["creative"], "Pricing (member)": ["critic"]}


def test_the_picker_the_api_and_the_admin_share_a_panel(client, owner, legal, ada):
    client.force_login(owner)
    picked = {"panel_name": "A", "councilors": "critic", "panel_groups": 'group:"Legal"'}
    client.post(reverse("discussions:panels"), picked)
    body = {"councilors": ["critic"], "groups": ["Legal"]}
    saved = Caller(owner).client.put("/api/v1/panels/B", body, "application/json")
    added = {"name": "C", "councilor_ids": "critic", "groups": legal.pk}
    client.post(reverse("admin:discussions_panel_add"), added)
    assert saved.json()["groups"] == ["Legal"]
    assert list(panels_of(ada)) == ["A", "B", "C"]
