import shutil

import pytest

from councillib.errors import CouncilError
from councilors import services
from councilors.models import Collection
from tests.councilors.helpers import about_text, git, publish, replace_in, seated, write_councilor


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


@pytest.mark.parametrize(("keep", "state"), [("mine", "ready"), ("theirs", "missing")])
def test_an_edit_to_what_the_repository_deleted_can_be_settled(collection, team, keep, state):
    rename("lawyer", "Counsel")
    shutil.rmtree(team / "lawyer")
    publish(team)
    assert not services.sync(collection, None, keep=keep).problem
    assert services.find("lawyer", None).state == state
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
