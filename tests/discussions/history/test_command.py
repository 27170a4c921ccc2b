import json
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command

from discussions.models import Discussion
from tests.discussions.exports import samples

pytestmark = pytest.mark.django_db


@pytest.fixture
def history(capsys):
    def run(*arguments):
        call_command("history", *arguments)
        return capsys.readouterr().out

    return run


def test_lists_only_the_acting_users_newest_first(history, owner, member):
    older, newer = samples.stored(owner), samples.stored(owner)
    theirs = samples.stored(member, site_access=1)
    assert [each["id"] for each in json.loads(history("--json"))] == [newer.pk, older.pk]
    assert older.pk not in history("--limit", "1")
    assert theirs.pk in history("--user", "member")
    with pytest.raises(CommandError, match="You have no discussion"):
        history(theirs.pk)


def test_a_run_whose_command_died_is_listed_as_interrupted(history):
    samples.stored(status="running", title="Red \x1b[31m")
    assert history().endswith("interrupted  Red [31m\n")


def test_search_shows_who_said_it(history):
    samples.verdict()
    assert "The Logician: Crashes are rare" in history("--search", "rare")
    assert history("--search", "zebra") == "No discussion holds all of those words.\n"


def test_shows_and_exports_one(history):
    discussion = samples.review()
    assert "Keep the monolith." in history("last")
    assert json.loads(history(discussion.pk, "--json"))["id"] == discussion.pk
    [path] = history("last", "--format", "html", "--output", "out").split()
    assert Path(path).read_text().startswith("<!doctype html>")


def test_deleting_needs_consent(history):
    samples.review()
    with pytest.raises(CommandError, match="add --yes"):
        history("last", "--delete")
    assert Discussion.objects.exists()
    history("last", "--delete", "--yes")
    assert not Discussion.objects.exists()


@pytest.mark.parametrize(
    "arguments", ["--delete", "last --search x", "--limit -1", "last --delete --yes -o out"]
)
def test_arguments_that_do_not_go_together(history, arguments):
    samples.stored()
    with pytest.raises(CommandError) as caught:
        history(*arguments.split())
    assert caught.value.returncode == 2
    assert Discussion.objects.exists()
