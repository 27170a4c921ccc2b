import json
from pathlib import Path

import pytest
from django.core.management import CommandError

from councilors import services
from tests.councilors.helpers import git, publish, replace_in, run, seated, write_councilor


def listed(*arguments):
    return {row["id"]: row for row in json.loads(run(*arguments, "--json"))}


def test_one_broken_councilor_hides_no_other(team):
    replace_in(team / "lawyer/ABOUT.md", '"Reads the small print"', "Use when: unsure")
    replace_in(team / "medic/ABOUT.md", "small", r"\e[31m")
    output = run("list", "--council", team)
    assert "lawyer/ABOUT.md, line 4" in output
    assert "medic  The Medic\n    Reads the [31m print\n    Interests: contracts, risk" in output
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
        (["sync", "absent"], "no source called"),
        (["sync", "--keep", "mine"], "Name the source"),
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
