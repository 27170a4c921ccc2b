import json
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command

from councilors import services
from tests.councilors.helpers import git, publish, replace_in, run, seated, write_councilor


def listed(*arguments):
    return {row["id"]: row for row in json.loads(run(*arguments, "--json"))}


def test_one_broken_councilor_hides_no_other(team):
    replace_in(team / "lawyer/ABOUT.md", '"Reads the small print"', "Use when: unsure")
    replace_in(team / "medic/ABOUT.md", "small", r"\e[31m")
    output = run("list", "--council", team)
    assert "lawyer/ABOUT.md, line 4" in output
    assert "medic  The Medic\n  Reads the [31m print\n  Interests: contracts, risk" in output
    assert "There is no key for anthropic" in output


def test_list_gives_the_ids_that_seat_them():
    write_councilor(Path("council/critic"), prompt="Nearby.")
    rows = listed("list")
    assert seated("critic").prompt == "Nearby."
    assert rows["critic"]["path"] == str(Path("council/critic").resolve())
    assert rows["starters/critic"]["source"] == "starters"


def test_add_list_and_remove(team):
    assert "Added lawyer (The Lawyer)." in run("councilor", "add", team)
    assert "already in the library" in run("councilor", "add", team)
    with pytest.raises(CommandError, match="--yes"):
        run("councilor", "remove", "lawyer")
    assert "untouched" in run("councilor", "remove", "lawyer", "--yes")
    assert {"lawyer", "medic"} & set(listed("councilor", "list")) == {"medic"}
    run("councilor", "remove", "team", "--source", "--yes")
    assert "medic" not in run("councilor", "list")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["add", "absent"], "is not a folder"),
        (["add", "."], "has no councilors"),
        (["remove", "critic", "--yes"], "comes with Council"),
        (["reset", "critic"], "not an edited starter"),
        (["sync", "absent"], "no collection called"),
        (["sync", "--keep", "mine"], "Name the collection"),
        (["create", "A", "--temperature", "3"], "from 0 to 2"),
        (["create", "A", "--prompt-file", "absent"], "Cannot read absent"),
    ],
)
def test_bad_input_gets_one_message(arguments, message):
    with pytest.raises(CommandError, match=message):
        run("councilor", *arguments)


def test_create_as_a_member(member, stranger):
    run("councilor", "create", "批评家", "-p", "Doubt.", "--interests", "a, b", "--user", "member")
    assert listed("list", "--user", "member")["批评家"]["interests"] == ["a", "b"]
    assert "批评家" not in listed("list", "--user", "stranger")


def test_sync_fails_on_a_conflict_until_it_is_settled(remote, team):
    run("councilor", "add", remote)
    services.update_fields(services.find("lawyer", None), None, {"name": "A"}, version=None)
    replace_in(team / "lawyer/ABOUT.md", "The Lawyer", "B")
    publish(team)
    with pytest.raises(CommandError, match="Could not sync panel"):
        run("councilor", "sync")
    assert "pushed" in run("councilor", "sync", "panel", "--keep", "mine", "--push", "-m", "Why")
    assert "Why" in git(remote, "log", "--format=%s")


def test_resolve_shows_the_edit_and_writes_it():
    with pytest.raises(services.EditConflictError):
        services.update_fields(services.find("critic", None), None, {"name": "A"}, version="old")
    assert "+name: A" in run("councilor", "resolve", "critic")
    run("councilor", "resolve", "critic", "--keep", "mine")
    assert seated("critic").name == "A"


def test_sync_says_when_a_folder_goes_and_when_it_returns(team):
    run("councilor", "add", team)
    away = team.rename(team.with_name("away"))
    output = run("councilor", "sync")
    assert ("team: 2 missing." in output, str(team / "lawyer") in output) == (True, True)
    away.rename(team)
    assert "team: 2 changed." in run("councilor", "sync")
    assert "team: up to date." in run("councilor", "sync")


def test_a_url_without_its_scheme_gets_a_hint():
    with pytest.raises(CommandError, match="start a git URL with https://"):
        run("councilor", "add", "git.example/team/panel")


def test_creating_on_an_unknown_backend_warns():
    assert "no backend called 'antropic'" in run("councilor", "create", "A", "--backend=antropic")


def test_a_tilde_in_an_option_is_the_account_folder(own_account):
    write_councilor(own_account / "panel/lawyer")
    assert "The Lawyer" in run("list", "--council=~/panel")
    (own_account / "prompt.md").write_text("Ask why.")
    run("councilor", "create", "Coach", "--prompt-file=~/prompt.md")
    assert seated("coach").prompt == "Ask why."
    with pytest.raises(CommandError, match="Cannot read ~no-such-account"):
        run("councilor", "create", "Coach", "--prompt-file=~no-such-account/prompt.md")


def test_effort_reaches_the_seat():
    run("councilor", "create", "Coach", "--effort", "high")
    assert seated("coach").effort == "high"


def test_adding_a_broken_councilor_fails_and_does_not_call_it_added(team, capsys):
    replace_in(team / "medic/ABOUT.md", "0.7", "hot")
    for _ in range(2):
        with pytest.raises(CommandError, match="Cannot run: medic"):
            call_command("councilor", "add", team)
    said = capsys.readouterr().out
    assert "Added lawyer" in said
    assert "Added medic" not in said


def test_adding_again_can_hide_a_collection_but_never_publishes_one(team, owner, member):
    run("councilor", "add", team)
    assert "is now private" in run("councilor", "add", team, "--private")
    assert "stays private" in str(services.add_collection(str(team), owner, shared=True))
    assert "lawyer" not in map(str, services.library(member))


def test_the_table_does_not_call_a_councilor_without_a_backend_ready():
    run("councilor", "create", "Coach", "--backend=nowhere")
    [line] = [line for line in run("councilor", "list").splitlines() if line.startswith("coach")]
    assert "backend not ready" in line


def test_keep_is_refused_if_the_conflict_is_not_the_one_that_was_shown(remote, team):
    run("councilor", "add", remote)
    services.update_fields(services.find("lawyer", None), None, {"name": "A"}, version=None)
    for old, new, keep in [("The Lawyer", "Barrister", []), ("Barrister", "B", ["--keep=mine"])]:
        replace_in(team / "lawyer/ABOUT.md", old, new)
        publish(team)
        with pytest.raises(CommandError, match="Could not sync"):
            run("councilor", "sync", "panel", *keep)
    assert "merged" in run("councilor", "sync", "panel", "--keep=mine")
