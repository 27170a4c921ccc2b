import shutil

import pytest

from councillib.errors import CouncilError
from councilors import services
from councilors.models import Collection
from councilors.storage import files
from tests.councilors.helpers import (
    about_text,
    git,
    png,
    publish,
    replace_in,
    seated,
    write_councilor,
)


@pytest.fixture
def collection(remote):
    return services.add_collection(str(remote), None).collection


def rename(slug, name):
    services.update_fields(services.find(slug, None), None, {"name": name}, version=None)


def test_a_pull_brings_changes_and_keeps_edits_without_pushing_them(collection, team, remote):
    rename("lawyer", "Counsel")
    replace_in(team / "medic/ABOUT.md", "Cite.", "Heal.")
    write_councilor(team / "pilot")
    publish(team)

    assert (
        str(services.sync(collection, None, commit=True)) == "panel: 1 added, 1 changed, committed."
    )
    assert (seated("lawyer").name, seated("medic").prompt[-5:]) == ("Counsel", "Heal.")
    assert "Counsel" not in git(remote, "show", "main:lawyer/ABOUT.md")


@pytest.mark.parametrize("committed", [False, True])
@pytest.mark.parametrize(("keep", "name"), [("mine", "Counsel"), ("theirs", "Barrister")])
def test_a_conflict_changes_nothing_until_a_side_is_chosen(collection, team, keep, name, committed):
    rename("lawyer", "Counsel")
    services.sync(collection, None, commit=committed)
    replace_in(team / "lawyer/ABOUT.md", "The Lawyer", "Barrister")
    replace_in(team / "lawyer/ABOUT.md", "Cite.", "Quote.")
    publish(team)
    before = git(collection.path, "rev-parse", "HEAD"), seated("lawyer")

    assert "nothing was pulled or pushed" in services.sync(collection, None, push=True).problem
    assert "-name: Barrister\n+name: Counsel" in collection.conflict
    assert (git(collection.path, "rev-parse", "HEAD"), seated("lawyer")) == before

    assert not services.sync(collection, None, keep=keep, push=True).problem
    git(team, "pull")
    assert seated(team / "lawyer") == seated("lawyer")
    assert (seated("lawyer").name, seated("lawyer").prompt[-6:]) == (name, "Quote.")
    assert not collection.conflict


@pytest.mark.parametrize(("keep", "stays"), [("mine", True), ("theirs", False)])
def test_an_edit_to_what_the_repository_deleted_can_be_settled(collection, team, keep, stays):
    rename("lawyer", "Counsel")
    shutil.rmtree(team / "lawyer")
    publish(team)
    assert not services.sync(collection, None, keep=keep).problem
    assert ("lawyer" in map(str, services.library(None))) == stays
    assert git(collection.path, "status", "--porcelain") == ""


def test_a_branch_with_one_councilor_at_its_root(remote, team):
    git(team, "switch", "--create", "solo")
    (team / "ABOUT.md").write_text(about_text(prompt="{{.git/config}}"))
    git(team, "config", "push.default", "current")
    publish(team)
    report = services.add_collection(remote.as_uri(), None, branch="solo")
    assert [str(row) for row in report.added] == ["panel"]
    assert seated("panel").prompt == "{{.git/config}}"


def test_a_failed_clone_leaves_nothing(remote, home):
    with pytest.raises(CouncilError, match="Remote branch absent not found"):
        services.add_collection(str(remote), None, branch="absent")
    assert not Collection.objects.filter(kind="git").exists()
    assert not list(home.glob("library/git/*"))


def test_links_out_of_a_repository_are_not_followed(remote, team, tmp_path):
    (team / "spy").symlink_to(write_councilor(tmp_path / "private"))
    publish(team)
    services.add_collection(str(remote), None)
    with pytest.raises(CouncilError, match="leads outside"):
        seated("spy")


def test_no_hook_runs_and_no_other_repository_is_touched(
    remote, team, own_account, tmp_path, monkeypatch
):
    (team / "hooks").mkdir()
    for name in ("post-checkout", "pre-commit", "pre-push"):
        (team / "hooks" / name).write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
        (team / "hooks" / name).chmod(0o755)
    publish(team)
    (own_account / ".gitconfig").write_text("[core]\nhooksPath = hooks\n")
    monkeypatch.setenv("GIT_DIR", str(team / ".git"))

    collection = services.add_collection(str(remote), None).collection
    rename("lawyer", "Counsel")
    assert services.sync(collection, None, push=True).pushed
    assert not (tmp_path / "ran").exists()
    assert len(git(team, "log", "--oneline").splitlines()) == 2


def test_a_removed_clone_keeps_its_unpushed_edits_in_the_trash(collection, home):
    rename("lawyer", "Counsel")
    for slug in ("lawyer", "medic"):
        services.remove(services.find(slug, None), None)
    assert not collection.path.exists()
    assert "Counsel" in next(home.glob("library/trash/*/lawyer/ABOUT.md")).read_text()


def test_a_lost_clone_is_restored_by_adding_it_again(collection, remote):
    shutil.rmtree(collection.path)
    assert "Add the repository again" in services.sync(collection, None).problem
    assert services.add_collection(str(remote), None).collection == collection
    assert seated("lawyer").name == "The Lawyer"


@pytest.mark.parametrize("keep", ["mine", "theirs"])
@pytest.mark.parametrize("edited_here", [False, True])
def test_what_a_forced_push_took_back_stays_out(remote, team, keep, edited_here):
    replace_in(team / "lawyer/ABOUT.md", "Cite.", "Cite. The password is swordfish.")
    publish(team)
    collection = services.add_collection(str(remote), None).collection
    git(team, "reset", "--hard", "HEAD~")
    git(team, "push", "--force")
    replace_in(team / "lawyer/ABOUT.md", "Be exact.", "Be brief.")
    publish(team)
    if edited_here:
        services.update_fields(services.find("medic", None), None, {"model": "m"}, version=None)

    assert services.sync(collection, None).problem
    assert not services.sync(collection, None, keep=keep, push=True).problem
    assert seated("lawyer").prompt == "Be brief.  \n\n---\n\nCite."
    history = git(remote, "log", "--patch")
    assert ("swordfish" in history, "+model: m" in history) == (False, edited_here)


def test_a_forced_push_that_only_drops_commits_is_not_undone(remote, team):
    replace_in(team / "lawyer/ABOUT.md", "Cite.", "Cite. The password is swordfish.")
    publish(team)
    collection = services.add_collection(str(remote), None).collection
    git(team, "reset", "--hard", "HEAD~")
    git(team, "push", "--force")
    assert services.sync(collection, None, push=True).problem
    assert not services.sync(collection, None, keep="theirs", push=True).problem
    assert "swordfish" not in git(remote, "log", "--patch") + seated("lawyer").prompt


@pytest.mark.parametrize("committed", [False, True])
def test_neighbouring_fields_and_lines_are_merged_without_asking(collection, team, committed):
    changes = {"backend": "google", "prompt": "Be exact.  \n\n***\n\nCite."}
    services.update_fields(services.find("lawyer", None), None, changes, version=None)
    services.sync(collection, None, commit=committed)
    rename("medic", "Nurse")
    replace_in(team / "lawyer/ABOUT.md", "{floor: 3}", "{floor: 4}")
    replace_in(team / "lawyer/ABOUT.md", "Be exact.  \n\n", "Be exact.  \nAlways.\n")
    publish(team)
    expected = (team / "lawyer/ABOUT.md").read_text().replace("anthropic", "google")
    expected = expected.replace("Always.\n---", "Always.\n***")

    assert str(services.sync(collection, None)) == "panel: 1 changed, merged."
    assert (collection.path / "lawyer/ABOUT.md").read_text() == expected
    assert " M medic/ABOUT.md" in git(collection.path, "status", "--porcelain")
    assert services.sync(collection, None, push=True).pushed
    git(team, "pull", "--ff-only")
    assert (team / "lawyer/ABOUT.md").read_text() == expected
    assert seated(team / "medic").name == "Nurse"


def test_preferring_the_edits_here_keeps_the_next_line_from_upstream(collection, team):
    rename("lawyer", "Counsel")
    replace_in(team / "lawyer/ABOUT.md", "The Lawyer", "Barrister")
    replace_in(team / "lawyer/ABOUT.md", "small print", "fine print")
    publish(team)
    assert services.sync(collection, None, keep="mine", push=True).pushed
    git(team, "pull")
    persona = seated(team / "lawyer")
    assert (persona.name, persona.description) == ("Counsel", "Reads the fine print")


@pytest.mark.parametrize("changed", ["here", "upstream"])
def test_a_choice_made_on_an_old_difference_is_refused(collection, team, changed):
    rename("lawyer", "Counsel")
    replace_in(team / "lawyer/ABOUT.md", "The Lawyer", "Barrister")
    publish(team)
    services.sync(collection, None)
    seen = files.fingerprint(services.present_conflict(collection, None))
    if changed == "here":
        rename("lawyer", "Judge")
        assert "+name: Judge" in services.present_conflict(collection, None)
    else:
        replace_in(team / "lawyer/ABOUT.md", "Barrister", "Judge")
        publish(team)
    assert "changed again" in services.sync(collection, None, keep="theirs", seen=seen).problem
    assert seated("lawyer").name != "Barrister"
    assert "name: Judge" in services.present_conflict(collection, None)


def test_an_edit_follows_a_folder_that_the_repository_renamed(collection, team):
    rename("lawyer", "Counsel")
    git(team, "mv", "lawyer", "advocate")
    publish(team)
    assert str(services.sync(collection, None)) == "panel: 1 added, 1 removed, merged."
    assert seated("advocate").name == "Counsel"


@pytest.mark.parametrize(("keep", "ending"), [("mine", b"\0here"), ("theirs", b"\0there")])
def test_an_image_is_chosen_whole(remote, team, keep, ending):
    (team / "lawyer/é.png").write_bytes(png())
    publish(team)
    collection = services.add_collection(str(remote), None).collection
    (collection.path / "lawyer/é.png").write_bytes(png() + b"\0here")
    (team / "lawyer/é.png").write_bytes(png() + b"\0there")
    publish(team)
    assert services.sync(collection, None).problem
    assert not services.sync(collection, None, keep=keep).problem
    assert (collection.path / "lawyer/é.png").read_bytes() == png() + ending


def test_a_folder_deleted_upstream_leaves_and_returns_as_private_as_it_was(collection, team):
    services.share(services.find("lawyer", None), None, False)
    shutil.rmtree(team / "lawyer")
    publish(team)
    assert str(services.sync(collection, None)) == "panel: 1 removed."
    assert "lawyer" not in map(str, services.library(None))
    assert str(services.sync(collection, None)) == "panel: up to date."

    write_councilor(team / "lawyer")
    publish(team)
    assert str(services.sync(collection, None)) == "panel: 1 added."
    assert not services.find("lawyer", None).shared
