import json

import pytest
from django.core.management import CommandError, call_command

from discussions.exports.files import render
from discussions.imports.importer import import_paths, tally
from discussions.models import Discussion
from discussions.transcript.document import document
from tests.discussions.exports import samples
from tests.discussions.history.old_files import old_file, save

pytestmark = pytest.mark.django_db


def assert_holds(whole, part):
    if isinstance(part, dict):
        for key, value in part.items():
            assert_holds(whole[key], value)
    elif isinstance(part, list):
        for pair in zip(whole, part, strict=True):
            assert_holds(*pair)
    else:
        assert whole == part


def imported(path, content, owner=None, **options):
    [outcome] = import_paths([save(path, content, **options)], owner)
    assert outcome.result == "imported", outcome.problem
    return Discussion.objects.get(pk=outcome.id)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_everything_in_an_old_file_comes_out_again(tmp_path, encoding):
    discussion = imported(tmp_path / "a.json", old_file(), encoding=encoding)
    whole = json.loads(render(discussion, None, "json"))
    assert_holds(whole, old_file())
    assert (whole["mode"], whole["status"], whole["totalCost"]) == ("freeform", "partial", None)
    assert all("Mind the staff." in render(discussion, None, each) for each in ("md", "html"))
    assert "*0 tokens" not in render(discussion, None, "md")


def test_the_oldest_spellings_are_read(tmp_path):
    content = json.loads(json.dumps(old_file()).replace("councilor", "counsellor"))
    [content["infographic"]] = content.pop("infographics")
    assert_holds(document(imported(tmp_path / "a.json", content), None), old_file())


@pytest.mark.parametrize("sample", [samples.verdict, samples.review, samples.troubled])
def test_our_own_exports_come_back_the_same(tmp_path, owner, member, sample):
    before = document(sample(owner), None)
    after = document(imported(tmp_path / "a.json", before, member), None)
    assert after.pop("importedId") == before["id"]
    assert import_paths([tmp_path], owner)[0].result == "already there"
    for whole in (before, after):
        for entry in (whole, *whole["turns"], *whole["proceedings"], *whole["infographicDetails"]):
            del entry["id"]
    assert after == before


def test_twice_makes_no_duplicate_even_across_set_up(home, django_user_model, capsys):
    path = save(home / "history" / "a.json", old_file())
    original = path.read_bytes()
    call_command("import_history")
    owner = django_user_model.objects.create_superuser("owner")
    save(home / "history" / "copy.JSON", old_file(), "utf-16")
    call_command("import_history")
    assert capsys.readouterr().out.endswith("0 imported, 2 already there, 0 failed.\n")
    assert Discussion.objects.get().owner == owner
    assert path.read_bytes() == original


def test_follow_ups_are_linked_whichever_comes_first(tmp_path):
    later = old_file(startedAt="2026-03-01T00:00:00Z", continuedFrom="first")
    child = imported(tmp_path / "second.json", later)
    assert document(child, None)["continuedFrom"] == "first"
    parent = imported(tmp_path / "first.json", old_file())
    child.refresh_from_db()
    assert (child.parent, child.thread) == (parent, parent.pk)
    assert document(child, None)["continuedFrom"] == parent.pk


def test_what_is_not_an_image_is_kept_and_never_served(tmp_path):
    whole = document(imported(tmp_path / "a.json", old_file(infographics=["PHN2Zy8+"])), None)
    assert (whole["infographics"], whole["unreadInfographics"]) == ([], ["PHN2Zy8+"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"topic":\n', "line 2"),
        ("[]", "one JSON object"),
        ("[" * 100_000, "cannot be stored"),
        (json.dumps(old_file(diagram=float("nan"))), "cannot be stored"),
        (json.dumps(old_file(startedAt="last week")), "at startedAt"),
        (json.dumps(old_file(turns=[{"round": -1, "councilorId": "a"}])), "at turns.0.round"),
    ],
    ids=range(6),
)
def test_a_broken_file_is_named_and_hides_no_other(tmp_path, capsys, text, cause):
    (tmp_path / "a.json").write_text(text)
    save(tmp_path / "b.json", old_file())
    with pytest.raises(CommandError, match="1 of 2") as caught:
        call_command("import_history", tmp_path)
    assert caught.value.returncode == 3
    problem = capsys.readouterr().err
    assert "a.json" in problem and cause in problem
    assert Discussion.objects.count() == 1


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("mode", ["debate", "verdict", "review"])
def test_a_discussion_that_really_ran_can_be_imported_and_followed_up(loopback, tmp_path, mode):
    loopback.use("openai")
    call_command("discuss", "Tabs or spaces?", "--mode", mode, "--output", tmp_path)
    before = json.loads(next(tmp_path.glob("*.json")).read_text())
    Discussion.objects.all().delete()
    call_command("import_history", tmp_path)
    after = document(Discussion.objects.get(), None)
    for key in ("summary", "roundSummaries", "verdict", "ranking", "positionMap", "totalCost"):
        assert after[key] == before[key]
    call_command("discuss", "And in YAML?", "--continue", "last", "--output", tmp_path)
    assert Discussion.objects.get(parent=after["id"]).status == "complete"


def test_what_a_file_gained_since_is_added_once(tmp_path):
    discussion = imported(tmp_path / "a.json", old_file(title="", infographics=[]))
    save(tmp_path / "a.json", old_file(notes="Added later"))
    (tmp_path / "._a.json").write_bytes(b"\0\5\26\7")
    tallies = [tally(import_paths([tmp_path], None)) for _ in range(2)]
    assert tallies == [
        "0 imported, 1 updated, 0 already there, 0 failed.",
        "0 imported, 1 already there, 0 failed.",
    ]
    discussion.refresh_from_db()
    assert_holds(document(discussion, None), old_file(notes="Added later"))
    Discussion.objects.update(title="Renamed")
    assert import_paths([tmp_path], None)[0].result == "already there"
    assert Discussion.objects.get().title == "Renamed"
