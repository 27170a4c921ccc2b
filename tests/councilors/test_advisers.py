"""The advisers that come with Council give way to anyone's own councilors."""

from pathlib import Path

from councilors import panels, services
from councilors.models import Collection
from tests.councilors.helpers import FIELDS, seated, write_councilor


def test_nine_advisers_are_sound_and_outside_the_default_panel():
    advisers = [row for row in services.library(None) if row.collection.kind == "advisers"]
    assert [row.state for row in advisers] == ["ready"] * 9
    assert [each.id for each in panels.default_panel(None, None)] == list(panels.STARTER_ORDER)
    assert seated("finance").name == "The Treasurer"


def test_a_new_councilor_gets_the_short_id():
    assert str(services.create(None, FIELDS | {"name": "Finance"})) == "finance"
    assert seated("finance").name == "Finance"
    assert seated("advisers/finance").name == "The Treasurer"


def test_one_whose_id_is_longer_or_whose_folder_is_new_still_wins(team, owner, member):
    services.create(member, FIELDS, slug="data")
    write_councilor(team / "data")
    services.add_collection(str(team), owner)
    assert seated("data", owner).id == "team/data"
    write_councilor(team / "Law")
    assert seated("law", owner).id == "Law"


def test_a_folder_nearby_wins():
    write_councilor(Path("council", "people"))
    assert seated("people").name == "The People"


def test_a_collection_that_had_the_name_keeps_it(tmp_path):
    write_councilor(tmp_path / "theirs" / "law")
    Collection.objects.create(name="advisers", kind="folder", location=str(tmp_path / "theirs"))
    assert seated("advisers/law").name == "The Law"
    assert seated("data").id == "advisers-2/data"
