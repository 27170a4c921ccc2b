import json
import shutil
from pathlib import Path

import pytest

from councillib.errors import CouncilError
from councilors import panels, services
from councilors.models import Councilor
from discussions.formats.registry import ROLES
from settings_app.forms import SiteSettingsForm
from tests.councilors.helpers import FIELDS, replace_in, seated, write_councilor

STARTERS = ["strategist", "creative", "critic"]


def default_ids(user=None, folder=None):
    return [persona.id for persona in panels.default_panel(user, folder)]


def test_a_new_home_has_the_starters_and_the_roles():
    assert default_ids() == STARTERS
    assert [seated(f"verdict/{role}").id for role in ROLES] == list(ROLES)


def test_the_default_panel_in_order_of_precedence(team, home):
    write_councilor(Path("council/lawyer"))
    assert default_ids(folder=Path.cwd()) == ["lawyer"]
    services.add_collection(str(team), None)
    assert default_ids(folder=Path.cwd()) == ["lawyer", "team/lawyer", "medic"]
    assert default_ids() == ["lawyer", "medic"]
    (home / "config.json").write_text('{"defaults": {"councilorIds": ["medic", "critic"]}}')
    assert default_ids(folder=Path.cwd()) == ["medic", "critic"]


def test_a_checkout_seats_the_edited_starters(starters):
    services.update_fields(services.find("critic", None), None, {"name": "Mine"}, version=None)
    assert panels.default_panel(None, starters.parent)[2].name == "Mine"


def test_past_twelve_the_person_must_choose(tmp_path):
    for number in range(13):
        write_councilor(tmp_path / f"c{number}")
    services.add_collection(str(tmp_path), None)
    for seat_all in (default_ids, lambda: panels.personas_in(tmp_path)):
        with pytest.raises(CouncilError, match="more than 12"):
            seat_all()


def test_a_vanished_folder_is_left_out_with_a_warning(team):
    services.add_collection(str(team), None)
    shutil.rmtree(team / "lawyer")
    [medic] = panels.default_panel(None, None)
    assert medic.warnings == ("lawyer is not seated, because its folder is missing.",)


def test_seating_reads_what_is_on_disk_and_nothing_else(team):
    services.add_collection(str(team), None)
    replace_in(team / "lawyer/ABOUT.md", "Cite.", "Quote.")
    replace_in(team / "medic/ABOUT.md", "0.7", "hot")
    write_councilor(team / "pilot")

    assert seated("lawyer").prompt.endswith("Quote.")
    assert seated("team/pilot").id == "pilot"
    assert not Councilor.objects.get(slug="medic").problem
    with pytest.raises(CouncilError, match=r"medic/ABOUT.md, line 7"):
        seated("medic")


def test_two_collections_with_one_id_can_both_be_seated(team, tmp_path):
    services.add_collection(str(team), None)
    services.add_collection(str(write_councilor(tmp_path / "rivals/lawyer").parent), None)
    panel = panels.personas(["lawyer", "team/lawyer", "rivals/lawyer"], None, allow_paths=False)
    assert [persona.id for persona in panel] == ["lawyer", "rivals/lawyer"]


def test_an_unknown_id_gets_near_matches():
    with pytest.raises(CouncilError, match="Did you mean critic"):
        seated("critik")


def test_paths_and_private_councilors_are_unknown_to_others(team, member, stranger):
    services.create(member, FIELDS)
    assert seated("coach", member).prompt == "Ask why."
    assert seated(team / "lawyer").id == "lawyer"
    for ref in ("coach", "home/coach", team / "lawyer"):
        with pytest.raises(CouncilError, match=r"no councilor called .* `council list`"):
            seated(ref, stranger)


def test_councilors_in_config_json_keep_their_ids_and_stay_removed(home, team, tmp_path):
    assert default_ids() == STARTERS
    critic = write_councilor(tmp_path / "old", prompt="Mine.")
    entries = {"critic": {"path": str(critic)}, "medic": {"path": str(team / "medic")}}
    text = json.dumps({"counsellors": entries})
    (home / "config.json").write_text(text)

    assert seated("critic").prompt == "Mine."
    assert seated("starters/critic").id == "starters/critic"
    services.remove(services.find("medic", None), None)
    assert default_ids() == ["critic"]
    assert (home / "config.json").read_text() == text
    assert (team / "medic/ABOUT.md").exists()


@pytest.mark.parametrize(
    ("typed", "error"),
    [
        ("critic, Old Sage", ""),
        ("critic, creatve", "Did you mean creative?"),
        ("coach", "shared with the site"),
        (",".join(map(str, range(13))), "at most 12 seats"),
    ],
)
def test_a_default_panel_is_saved_only_if_everyone_can_seat_it(team, owner, member, typed, error):
    services.add_collection(str(write_councilor(team / "Old Sage")), owner)
    services.create(owner, FIELDS, shared=False)
    form = SiteSettingsForm({"default_councilor_ids": typed})
    if error:
        assert error in form.errors["default_councilor_ids"][0]
    else:
        form.save()
        assert [each.id for each in panels.default_panel(member, None)] == ["critic", "Old Sage"]


@pytest.mark.parametrize(
    ("typed", "effort", "warned"), [("Low", "low", False), ("max", "", True), ("[1]", "", False)]
)
def test_an_effort_that_is_not_known_breaks_nothing(tmp_path, typed, effort, warned):
    persona = seated(write_councilor(tmp_path / "lawyer", extra=f"effort: {typed}\n"))
    assert persona.effort == effort
    assert bool(persona.warnings) == warned
