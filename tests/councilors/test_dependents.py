"""Taking a councilor away: what is said beforehand, and what is left of the panels."""

import shutil

import pytest
from django.core.management import CommandError, call_command

from councillib.errors import CouncilError
from councilors import panels, services
from councilors.models import Collection
from councilors.storage import index
from discussions.models import Panel
from settings_app.backends.catalog import Backends
from settings_app.models import SiteSettings
from tests.councilors.helpers import FIELDS, replace_in

IN_DEFAULT = "coach is in the site&#x27;s default panel"


def save_default(*ids):
    site = SiteSettings.load()
    site.default_councilor_ids = list(ids)
    site.save()


def default_ids(user):
    return [persona.id for persona in panels.seat_default(user).personas]


@pytest.fixture
def coach(owner, client):
    client.force_login(owner)
    save_default("coach", "critic")
    return services.create(owner, FIELDS)


@pytest.mark.parametrize(
    ("harm", "reason"),
    [
        (services.remove, "removed or made private"),
        (lambda row, user: services.share(row, user, False), "removed or made private"),
        (lambda row, _: replace_in(row.path / "ABOUT.md", "name:", "x:"), "`name` is required"),
        (lambda row, _: shutil.rmtree(row.path), "coach/ABOUT.md is missing"),
        (lambda row, _: replace_in(row.path / "ABOUT.md", "default", "lab"), "no backend called"),
    ],
)
def test_the_rest_of_the_default_panel_is_seated_with_the_reason(
    coach, owner, member, harm, reason
):
    harm(coach, owner)
    [critic] = panels.default_panel(member, None, Backends(member))
    [warning] = critic.warnings
    assert critic.id == "critic"
    assert reason in warning


def test_a_broken_or_hidden_one_does_not_empty_a_default_that_was_never_saved(team, owner, member):
    services.share(services.find("critic", owner), owner, False)
    assert default_ids(member) == ["strategist", "creative"]
    assert "critic is not seated" in panels.seat_default(member).warnings[0]
    services.add_collection(str(team), owner)
    replace_in(team / "lawyer/ABOUT.md", "0.7", "hot")
    assert default_ids(member) == ["medic"]


def test_a_larger_default_panel_takes_no_more_queries(member, django_assert_max_num_queries):
    save_default("critic")
    default_ids(member)
    with django_assert_max_num_queries(10) as for_one:
        default_ids(member)
    save_default("critic", "starters/creative", "strategist")
    with django_assert_max_num_queries(len(for_one)):
        assert default_ids(member) == ["critic", "creative", "strategist"]


def test_nobody_stands_in_for_a_saved_default_that_has_gone(member):
    save_default("coach")
    with pytest.raises(CouncilError, match=r"coach is not seated.* Choose some"):
        panels.default_panel(member, None)


@pytest.mark.parametrize("ref", ["coach", "home/coach", "Coach"])
@pytest.mark.parametrize("shared", [False, True])
def test_a_members_namesake_never_takes_the_seat(coach, owner, member, ref, shared):
    save_default(ref, "critic")
    services.remove(coach, owner)
    assert str(services.create(member, FIELDS, shared=shared)) == "coach-2"
    assert default_ids(member) == ["critic"]
    services.create(owner, FIELDS)
    assert default_ids(member) == ["coach", "critic"]


def test_nor_does_one_in_a_members_collection(team, member):
    save_default("lawyer", "critic")
    index.discover(Collection.objects.create(name="x", kind="folder", location=team, owner=member))
    assert default_ids(member) == ["critic"]
    save_default("x/lawyer")
    assert default_ids(member) == ["x/lawyer"]


def test_nor_does_one_take_a_seat_in_another_persons_saved_panel(member, stranger):
    Panel.objects.create(owner=stranger, name="Mine", councilor_ids=["coach"])
    assert str(services.create(member, FIELDS)) == "coach-2"
    assert str(services.create(stranger, FIELDS)) == "coach"


@pytest.mark.parametrize("action", ["delete", "share"])
def test_the_portal_asks_again_if_the_warnings_have_changed(coach, client, member, action):
    address = f"/councilors/{coach.pk}/{action}/"
    page = client.post(address, follow=True)
    assert IN_DEFAULT in page.text
    Panel.objects.create(owner=member, name="Mine", councilor_ids=["coach"])
    page = client.post(address, {"seen": page.context["seen"]}, follow=True)
    assert f"{IN_DEFAULT} and 1 saved panel" in page.text
    assert default_ids(member) == ["coach", "critic"]
    client.post(address, {"seen": page.context["seen"]})
    assert default_ids(member) == ["critic"]


def test_the_admin_says_it_before_deleting_or_hiding(coach, client, member):
    address = "/admin/councilors/councilor/"
    assert IN_DEFAULT in client.get(f"{address}{coach.pk}/delete/").text
    action = {"action": "unshare", "_selected_action": coach.pk}
    page = client.post(address, action)
    assert IN_DEFAULT in page.text
    assert default_ids(member) == ["coach", "critic"]
    client.post(address, action | {"seen": page.context["seen"]})
    assert default_ids(member) == ["critic"]


def test_the_command_says_it_before_asking(coach, capsys):
    with pytest.raises(CommandError, match="Nothing was removed"):
        call_command("councilor", "remove", "coach")
    assert "coach is in the site's default panel" in capsys.readouterr().err


def test_unpushed_edits_are_named_before_their_clone_goes(remote, owner, client):
    client.force_login(owner)
    report = services.add_collection(str(remote), owner, shared=False)
    collection, (lawyer, medic) = report.collection, report.added
    assert services.removal_warnings(collection, owner) == []
    services.update_fields(lawyer, owner, {"name": "Counsel"}, version=None)
    page = client.post(f"/councilors/sources/{collection.pk}/remove/", follow=True)
    assert "edits that are not pushed" in page.text
    assert services.removal_warnings(medic, owner) == []
    services.remove(lawyer, owner)
    assert "edits that are not pushed" in services.removal_warnings(medic, owner)[0]


def test_a_backend_lists_those_who_name_it_and_counts_the_private(owner, member, loopback):
    loopback.use("anthropic")
    services.create(owner, FIELDS | {"backend": "lab"})
    services.create(member, FIELDS | {"backend": "lab"})
    found = services.using_backend("lab", owner)
    assert list(map(str, found.councilors)) == ["coach"]
    assert found.private == 1


def test_the_default_backend_also_lists_those_it_stands_in_for(owner, home):
    home.mkdir(exist_ok=True)
    (home / "config.json").write_text('{"defaults": {"backend": "ollama"}}')
    for backend in ("default", "openai", "lab"):
        services.create(owner, FIELDS | {"backend": backend}, slug=f"on-{backend}")
    found = services.using_backend("ollama", owner).councilors
    assert [str(row) for row in found if row.name == "Coach"] == ["on-default", "on-openai"]
