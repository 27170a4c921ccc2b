import pytest

from councilors.models import Councilor
from discussions.models import Panel
from tests.councilsite.api.conftest import Caller, refusal

AUDITOR = {"name": "The Auditor", "description": "Costs", "prompt": "Count it in secret."}
PATH = "councilors/the-auditor"


def test_a_councilor_from_creation_to_deletion(api):
    created = api.post("councilors", {**AUDITOR, "temperature": 0, "interests": ["tax"]})
    assert (created.status_code, created.json()) == (201, api.get(PATH).json())
    assert api.get("councilors/home/the-auditor").json() == created.json()
    [listed] = api.get("councilors", q="tax").json()["items"]
    assert (listed["id"], listed["editable"], "prompt" in listed) == ("the-auditor", True, False)

    edited = api.patch(PATH, {"prompt": "Count it twice."}).json()
    assert edited | {"version": ""} == created.json() | {"prompt": "Count it twice.", "version": ""}
    assert edited["temperature"] == 0
    assert "Count it twice." in Councilor.objects.get(slug="the-auditor").folder.about_text()
    assert api.patch(PATH, {"temperature": None}).json()["temperature"] is None
    assert api.post("discussions", {"topic": "?", "councilors": ["the-auditor"]}).status_code == 201

    assert api.delete(PATH).status_code == 204
    assert refusal(api.get(PATH)) == (404, "not_found")


def test_effort_is_set_and_cleared(api):
    assert api.post("councilors", AUDITOR | {"effort": "high"}).json()["effort"] == "high"
    assert api.patch(PATH, {"effort": ""}).json()["effort"] == ""


def test_a_private_councilor_is_hidden_until_shared_and_then_read_only(api, other, owner):
    api.post("councilors", AUDITOR)
    for caller in (other, Caller(owner)):
        assert "Auditor" not in caller.get("councilors").text
        responses = [caller.get(PATH), caller.patch(PATH, {"name": "X"}), caller.delete(PATH)]
        assert {refusal(response) for response in responses} == {(404, "not_found")}
    assert api.patch(PATH, {"shared": True, "name": " "}).status_code == 422
    assert other.get(PATH).status_code == 404

    api.patch(PATH, {"shared": True})
    assert other.get(PATH).json()["editable"] is False
    assert refusal(other.patch(PATH, {"name": "X"})) == (403, "forbidden")
    assert refusal(other.delete(PATH)) == (403, "forbidden")


def test_a_starter_is_edited_by_staff_but_never_deleted(api, owner):
    caller = Caller(owner)
    assert caller.patch("councilors/critic", {"prompt": "Doubt."}).json()["prompt"] == "Doubt."
    assert refusal(caller.delete("councilors/critic")) == (403, "forbidden")


def test_an_edit_from_an_old_version_changes_nothing(api):
    version = api.post("councilors", AUDITOR).json()["version"]
    current = api.patch(PATH, {"prompt": "First.", "version": version}).json()
    late = api.patch(PATH, {"prompt": "Second.", "version": version})
    assert refusal(late) == (409, "edit_conflict")
    assert api.get(PATH).json() == current


@pytest.mark.parametrize(
    "wrong",
    [
        {"backend": "nowhere"},
        {"id": "../up"},
        {"id": "critic"},
        {"temperature": 3},
        {"effort": "most"},
    ],
)
def test_a_wrong_councilor_is_not_made(api, wrong):
    assert refusal(api.post("councilors", AUDITOR | wrong)) == (422, "invalid")
    assert "Auditor" not in api.get("councilors").text


def test_a_broken_councilor_says_what_is_wrong(api):
    api.post("councilors", AUDITOR)
    Councilor.objects.get(slug="the-auditor").folder.about_path().write_text("---\nname: A\n---\n")
    broken = api.get(PATH).json()
    assert (broken["state"], broken["prompt"]) == ("broken", None)
    assert "`description` is required" in broken["problem"]


def test_a_search_ignores_case_in_any_script_and_sees_edits_on_disk(api):
    api.post("councilors", {**AUDITOR, "name": "Сократ (É.)", "id": "socrates"})

    def found(words):
        return [each["id"] for each in api.get("councilors", q=words).json()["items"]]

    assert found("сократ") == found("(é.)") == ["socrates"]
    assert found("с.крат") == found("ledgers") == []
    about = Councilor.objects.get(slug="socrates").path / "ABOUT.md"
    about.write_text(about.read_text().replace("Costs", "Ledgers"))
    assert found("ledgers") == ["socrates"]


def test_a_councilor_says_why_it_cannot_run(api):
    api.post("councilors", AUDITOR)
    about = Councilor.objects.get(slug="the-auditor").path / "ABOUT.md"
    about.write_text(about.read_text().replace("backend: default", "backend: nowhere"))
    assert "no backend called 'nowhere'" in api.get(PATH).json()["obstacle"]


def test_only_an_editor_is_told_what_depends_on_a_councilor(api, other, owner):
    api.post("councilors", AUDITOR | {"shared": True})
    Panel.objects.create(owner=owner, name="Money", councilor_ids=["the-auditor"])
    assert "is in 1 saved panel" in api.get(PATH).json()["removal_warnings"][0]
    assert other.get(PATH).json()["removal_warnings"] == []
