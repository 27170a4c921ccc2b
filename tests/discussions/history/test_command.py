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
        history(samples.stored(member).pk)


def test_a_shared_discussion_can_be_read_but_not_deleted(history, owner, member):
    theirs = samples.stored(member, site_access=1)
    assert theirs.topic in history(theirs.pk)
    with pytest.raises(CommandError, match="Ask its owner"):
        history(theirs.pk, "--delete", "--yes")


def test_deleting_says_what_a_follow_up_keeps(capsys):
    first = samples.stored()
    samples.stored(parent=first)
    with pytest.raises(CommandError):
        call_command("history", first.pk, "--delete")
    assert "may quote this one" in capsys.readouterr().err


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


@pytest.mark.parametrize(
    ("kind", "said", "snippet"),
    [
        (
            "speech",
            "## Plan\n- **Ship** the [zebra](https://a.test) at `12*40`",
            "Plan Ship the zebra at 12*40",
        ),
        ("speech", "| A | B |\n|---|---|\n| zebra | 2*3*4 |", "A B zebra 2*3*4"),
        ("speech", "```\na = 1\n\nzebra = _b_ * 2\n```\n*Done*", "…zebra = _b_ * 2 Done"),
        ("interjection", "A **zebra** in __init__.py", "A **zebra** in __init__.py"),
    ],
)
def test_a_snippet_has_a_models_plain_words_and_a_persons_as_typed(history, kind, said, snippet):
    samples.say(samples.stored(), 1, said, kind)
    assert json.loads(history("--search", "zebra", "--json"))[0]["snippet"] == snippet


def test_a_terminal_is_shown_the_words_as_written(history, monkeypatch):
    discussion = samples.stored(topic="Is __init__.py <b>needed</b>?")
    samples.say(discussion, 1, "It costs 12*40*52 in List<String>, **in all**.")
    monkeypatch.setattr("django.core.management.base.OutputWrapper.isatty", lambda self: True)
    shown = history("last")
    assert "Is __init__.py <b>needed</b>?" in shown
    assert "It costs 12*40*52 in List<String>, in all." in shown
