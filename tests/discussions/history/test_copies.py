"""The Node tool's two files for one run."""

import pytest
from django.core.management import call_command

from discussions import access, grants, history
from discussions.errors import NotFoundError
from discussions.imports import copies
from discussions.imports.importer import import_paths, tally
from discussions.models import Access, Discussion
from discussions.transcript.document import document
from tests.discussions.history.old_files import old_file, save
from tests.discussions.history.test_importing import assert_holds

pytestmark = pytest.mark.django_db
OLD_ID = "2026-02-01T10-00-00-should-the-caf-open-on-sundays"
ADDED_LATER = ("summary", "diagram", "infographics", "title")


@pytest.fixture
def files(tmp_path):
    early = {key: value for key, value in old_file().items() if key not in ADDED_LATER}
    return {
        "history": save(tmp_path / "history" / f"{OLD_ID}.json", old_file()),
        "output": save(tmp_path / "output" / "council-2026-02-01T10-01-00.json", early),
    }


@pytest.fixture
def twice(files, owner):
    """The two discussions that an earlier importer made of them."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(copies, "stored_copy", lambda new, owner: None)
        outcomes = import_paths(list(files.values()), owner)
    return [Discussion.objects.get(pk=outcome.id) for outcome in outcomes]


@pytest.mark.parametrize("order", [("history", "output"), ("output", "history")])
def test_both_files_make_one_whole_discussion(files, order, owner):
    paths = [files[name] for name in order]
    import_paths(paths, owner)
    assert tally(import_paths(paths, owner)) == "0 imported, 2 already there, 0 failed."
    discussion = Discussion.objects.get()
    assert_holds(document(discussion, owner), old_file(importedId=OLD_ID))
    assert list(history.find(owner, "Open on Sundays")) == [discussion]
    assert {access.find(owner, path.stem) for path in paths} == {discussion}


def test_another_summary_is_another_discussion(files, tmp_path):
    other = save(tmp_path / "other.json", old_file(summary="Stay shut."))
    import_paths([*files.values(), other], None)
    import_paths([], None)
    assert Discussion.objects.count() == 2


def test_an_old_id_opens_it_for_its_owner_alone(files, owner, member, capsys):
    import_paths([files["history"]], owner)
    call_command("history", OLD_ID)
    assert "Open on Sundays." in capsys.readouterr().out
    with pytest.raises(NotFoundError):
        access.find(member, OLD_ID)


@pytest.mark.parametrize("shared", [0, 1])
def test_stored_duplicates_are_joined_into_the_one_in_use(twice, owner, member, shared):
    grants.grant(twice[shared], member, Access.READ)
    assert tally(import_paths([], owner)).endswith("stored twice and are now one: 1.")
    assert Discussion.objects.get() == twice[shared]
    assert_holds(document(Discussion.objects.get(), owner), old_file(importedId=OLD_ID))
    assert {access.find(owner, each.pk) for each in twice} == {twice[shared]}


def test_duplicates_that_are_both_in_use_both_stay(twice, owner, member):
    grants.grant(twice[0], member, Access.READ)
    Discussion.objects.create(owner=owner, topic="And then?", parent=twice[1])
    assert import_paths([], owner) == []
    assert Discussion.objects.count() == 3
