import json

import pytest
from django.urls import reverse

from councillib.errors import CouncilError
from councilors import services as library
from discussions import saved_panels
from discussions.models import Discussion, Panel
from tests.councilors.helpers import run
from tests.councilsite.api.conftest import Caller
from tests.discussions.driving import propose
from tests.discussions.start.conftest import councilor, ids


def names(user):
    return [panel.name for panel in saved_panels.available(user)]


@pytest.mark.parametrize("name", ["product", "code-change", "Hire"])
def test_a_built_in_panel_is_whole(name):
    discussion = propose(panel=name)
    assert (len(ids(discussion)), discussion.notices) == (4, [])


def test_a_panel_is_saved_listed_seated_and_removed_by_command():
    run("panel", "save", "Two Views", "finance", "openai:gpt-b")
    listed = json.loads(run("panel", "list", "--json"))[0]
    assert listed["councilors"] == ["advisers/finance", "openai:gpt-b"]
    assert ids(propose(panel="two-views", councilors=["critic"])) == [
        *listed["councilors"],
        "critic",
    ]
    run("panel", "remove", "two views")
    assert not Panel.objects.exists()


def test_others_see_a_panel_only_while_it_is_shared(member, stranger):
    saved_panels.save(member, "Pair", ["critic", "law"])
    with pytest.raises(CouncilError, match="no panel called 'pair'"):
        propose(stranger, panel="pair")
    saved_panels.save(member, "Pair", ["critic", "law"], shared=True)
    assert ids(propose(stranger, panel="pair")) == ["critic", "advisers/law"]
    with pytest.raises(CouncilError, match="Only your own"):
        saved_panels.forget(stranger, "Pair")


def test_a_shared_panel_takes_no_name_and_shows_no_private_councilor(member, stranger):
    saved_panels.save(stranger, "Pair", ["critic"], shared=True)
    for name in ("pair", "CODE-CHANGE"):
        with pytest.raises(CouncilError, match="already has a panel"):
            saved_panels.save(member, name, ["critic"], shared=True)
    with pytest.raises(CouncilError, match="is private"):
        saved_panels.save(member, "Mine", [str(councilor(member, "coach"))], shared=True)


def test_a_persons_own_panel_comes_before_a_built_in_one(member):
    saved_panels.save(member, "product", ["critic"])
    assert ids(propose(member, panel="Product")) == ["critic"]
    assert names(member) == ["product", "Code change", "Hire"]


def test_a_panel_goes_on_without_those_who_are_gone_and_never_names_a_folder(owner, settings):
    coach, folder = councilor(owner, "finance"), str(settings.COUNCIL_STARTERS_DIR / "creative")
    Panel.objects.create(owner=owner, name="Old", councilor_ids=["finance", folder, "critic"])
    library.remove(coach, owner)
    discussion = propose(owner, panel="old")
    assert ids(discussion) == ["critic"]
    assert discussion.notices[0] == "finance is not seated. It was removed or made private."


def test_the_api_saves_lists_seats_and_deletes(member, stranger):
    api, other = Caller(member), Caller(stranger)
    body = {"councilors": ["law", "google:g"], "shared": True}
    assert api.client.put("/api/v1/panels/Pair", body, "application/json").status_code == 200
    assert other.get("panels").json()["items"][-1] == {
        "name": "Pair",
        "councilors": ["advisers/law", "google:g"],
        "kind": "shared",
        "editable": False,
    }
    other.post("discussions", {"topic": "Go?", "panel": "pair"})
    assert ids(Discussion.objects.get()) == ["advisers/law", "google:g"]
    assert other.delete("panels/Pair").status_code == 404
    assert api.delete("panels/Pair").status_code == 204


def test_the_admin_makes_and_checks_panels(client, owner):
    client.force_login(owner)
    add = reverse("admin:discussions_panel_add")
    assert "no councilor called" in client.post(add, {"name": "A", "councilor_ids": "nobody"}).text
    client.post(add, {"name": "A", "councilor_ids": "law, openai:b", "shared": "on"})
    panel = Panel.objects.get()
    assert (panel.owner, panel.shared) == (owner, True)
    assert panel.councilor_ids == ["advisers/law", "openai:b"]
    assert "already a panel" in client.post(add, {"name": "A", "councilor_ids": "law"}).text
    change = reverse("admin:discussions_panel_change", args=[panel.pk])
    client.post(change, {"name": "B", "councilor_ids": "critic"})
    assert Panel.objects.get().name == "B"
    assert "Code change" in client.get(reverse("admin:discussions_panel_changelist")).text


def test_staff_see_no_private_panel_in_the_admin(client, member, stranger):
    member.is_staff = True
    member.save()
    saved_panels.save(stranger, "Layoffs", ["critic"])
    saved_panels.save(stranger, "Offsite", ["critic"], shared=True)
    client.force_login(member)
    listed = client.get(reverse("admin:discussions_panel_changelist")).context["cl"].result_list
    assert [panel.name for panel in listed] == ["Offsite"]


def test_the_admin_starts_with_models_beside_councilors(client, owner):
    client.force_login(owner)
    form = {"topic": "Go?", "councilors": ["critic"], "models": "openai:a, google:b"}
    client.post(reverse("admin:discussions_discussion_add"), form)
    assert ids(Discussion.objects.get()) == ["critic", "openai:a", "google:b"]
