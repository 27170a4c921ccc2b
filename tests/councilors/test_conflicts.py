"""Edits from a form that was opened before the file last changed."""

from dataclasses import asdict

import pytest

from councillib.errors import CouncilError
from councilors import services
from councilors.models import Councilor
from councilors.services import edit
from councilors.storage import avatars, files
from tests.councilors.helpers import png, replace_in, seated


@pytest.fixture
def lawyer(team):
    return services.add_collection(str(team), None).added[0]


@pytest.fixture
def save(lawyer):
    """Sends the whole form, as it was drawn before the test began."""
    form = services.read(lawyer, None)

    def save(upload="", **changes):
        fields = asdict(form.fields) | changes
        services.update_fields(lawyer, None, fields, version=form.version, upload=upload)

    return save


@pytest.fixture
def clashing(lawyer, save):
    replace_in(lawyer.path / "ABOUT.md", "The Lawyer", "Barrister")
    with pytest.raises(services.EditConflictError):
        save(name="Counsel", temperature=1, upload=avatars.store(png()))
    return lawyer


def test_an_old_form_keeps_what_was_changed_elsewhere(lawyer, save):
    replace_in(lawyer.path / "ABOUT.md", "Cite.", "Quote.")
    replace_in(lawyer.path / "ABOUT.md", "anthropic", "google")
    save(temperature=1, prompt="Be brief.\r\n\r\n---\r\n\r\nCite.")
    persona = seated("lawyer")
    assert persona.prompt == "Be brief.\n\n---\n\nQuote."
    assert (persona.backend, persona.temperature) == ("google", 1)


@pytest.mark.parametrize(("keep", "name"), [("mine", "Counsel"), ("theirs", "Barrister")])
def test_a_choice_decides_the_clash_and_keeps_the_rest_with_its_avatar(clashing, keep, name):
    assert seated("lawyer").temperature == 0.7
    replace_in(clashing.path / "ABOUT.md", "Cite.", "Quote.")
    diff = services.conflict_diff(clashing, None)
    marked = [line for line in diff.splitlines()[2:] if line[0] in "+-"]
    assert marked == ["-name: Barrister", "+name: Counsel"]

    services.resolve_conflict(clashing, None, keep, seen=files.fingerprint(diff))
    persona = seated("lawyer")
    assert (persona.name, persona.temperature, persona.prompt[-6:]) == (name, 1, "Quote.")
    assert avatars.read(persona.avatar) == png()
    assert persona.warnings == ()


@pytest.mark.parametrize("keep", ["mine", "theirs"])
def test_a_choice_made_on_an_old_difference_is_refused(clashing, keep):
    seen = files.fingerprint(services.conflict_diff(clashing, None))
    replace_in(clashing.path / "ABOUT.md", "Barrister", "Judge")
    with pytest.raises(CouncilError, match="changed again"):
        services.resolve_conflict(clashing, None, keep, seen=seen)
    assert "-name: Judge\n+name: Counsel" in services.conflict_diff(clashing, None)


def test_a_second_clash_does_not_replace_the_edit_that_waits(clashing, save):
    with pytest.raises(CouncilError, match="earlier edit is still waiting"):
        save(name="Third")
    assert "+name: Counsel" in services.conflict_diff(clashing, None)


@pytest.mark.parametrize(("keep", "name"), [("mine", "Counsel"), ("theirs", "The Lawyer")])
def test_an_edit_whose_base_was_not_stored_is_a_choice_between_whole_files(lawyer, keep, name):
    text = services.read(lawyer, None).text.replace("The Lawyer", "Counsel")
    Councilor.objects.filter(pk=lawyer.pk).update(pending_edit=text)
    services.resolve_conflict(lawyer, None, keep, seen=None)
    assert seated("lawyer").name == name


def test_a_file_too_long_to_carry_is_saved_but_never_overwritten(lawyer, save, monkeypatch):
    monkeypatch.setattr(edit, "LONGEST_CARRIED", 10)
    version = services.read(lawyer, None).version
    services.update_fields(lawyer, None, {"name": "A"}, version=version)
    with pytest.raises(services.EditConflictError):
        services.update_fields(lawyer, None, {"name": "The Lawyer"}, version=version)
    assert seated("lawyer").name == "A"
