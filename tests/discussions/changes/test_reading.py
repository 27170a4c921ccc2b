"""What `--diff` reads from a repository."""

import json
import os
import shutil

import pytest

from councillib.documents import limits
from councillib.errors import CouncilError
from discussions import changes
from discussions.changes import DIFF, TOUCHED, packing
from discussions.changes.text import path_of
from discussions.changes.unpacking import unpack
from discussions.changes.unread import unread_files
from discussions.formats.change import Change
from tests.discussions.changes.repository import LINES, Repository, names_in
from tests.discussions.exports.samples import png

KEY = "ghp_" + "a1B2" * 9
BODY = "".join(f"{letter * 64}\n" for letter in "ABCDEFGHIJ")
PRIVATE = f"-----BEGIN PRIVATE KEY-----\n{BODY}-----END PRIVATE KEY-----\n"


def test_no_ref_is_all_uncommitted_work_from_any_folder(repository):
    repository.commit({"a.py": "1\n", "b.py": "1\n", "sub/same.py": "1\n", ".gitignore": "*.log"})
    repository.write({"a.py": "2\n"})
    repository.git("add", "a.py")
    repository.write({"b.py": "3\n", "sub/new.py": "4\n", "debug.log": "x", "empty.py": ""})
    repository.write({"output/council-2027-01-01T10-00-00.md": "An earlier run."})
    os.utime(repository.path / "sub/same.py", (1, 1))
    diff, touched, _ = repository.read()
    assert names_in(diff) == ["a.py", "b.py", "empty.py", "sub/new.py"]
    assert touched == {"a.py": "2\n", "b.py": "3\n", "sub/new.py": "4\n"}
    assert changes.read(None, repository.path / "sub") == repository.uploads()


def test_a_branch_is_compared_from_the_merge_base_and_a_range_as_git_does(repository):
    repository.commit({"a.py": "1\n"})
    repository.git("branch", "work")
    repository.commit({"theirs.py": "0\n"})
    repository.git("switch", "-q", "work")
    repository.commit({"ours.py": "1\n"})
    repository.write({"ours.py": "2\n", "draft.py": "1\n"})
    assert repository.read("main")[1] == {"draft.py": "1\n", "ours.py": "2\n"}
    assert repository.read("main...work")[1] == {"ours.py": "1\n"}
    assert names_in(repository.read("main...")[0]) == ["ours.py"]
    assert names_in(repository.read("main..work")[0]) == ["ours.py", "theirs.py"]


def test_a_repository_with_no_commit(repository):
    repository.write({"staged.py": "1\n", "new.py": "2\n"})
    repository.git("add", "staged.py")
    assert names_in(repository.read()[0]) == ["new.py", "staged.py"]


@pytest.mark.parametrize(
    ("ref", "cause"),
    [
        (None, "There is no change"),
        ("", "--diff is empty"),
        ("Is this safe?", "A topic goes before --diff"),
        ("--output=written", "no commit called"),
        ("HEAD..--output=written", "no commit called"),
        ("^HEAD", "no commit called"),
    ],
)
def test_what_names_no_change_is_refused(repository, ref, cause):
    repository.commit({"a.py": "1\n"})
    with pytest.raises(CouncilError, match=cause):
        repository.uploads(ref)
    assert not (repository.path / "written").exists()


def test_outside_a_repository(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    with pytest.raises(CouncilError, match="needs a git repository"):
        changes.read(None, tmp_path)


@pytest.mark.parametrize("ref", ["origin/old", "HEAD~1..HEAD"])
def test_a_shallow_clone_is_told_how_to_deepen(repository, tmp_path, ref):
    repository.commit({"a.py": "1\n"})
    repository.git("branch", "old")
    repository.commit({"a.py": "2\n"})
    url = repository.path.as_uri()
    repository.git("clone", "-q", "--depth=1", "--no-single-branch", url, tmp_path / "clone")
    with pytest.raises(CouncilError, match="fetch-depth: 0"):
        changes.read(ref, tmp_path / "clone")


@pytest.mark.parametrize("ref", [None, "HEAD~1..HEAD"])
def test_every_kind_of_entry_is_shown_or_named(repository, tmp_path, ref):
    (tmp_path / "outside").write_text("Not in the repository.")
    repository.commit({"old.py": LINES, "gone.py": "bye\n", "run.sh": "ls\n", "dos.c": "a\nb\n"})
    repository.git("mv", "old.py", "new.py")
    (repository.path / "gone.py").unlink()
    (repository.path / "run.sh").chmod(0o755)
    (repository.path / "link").symlink_to(tmp_path / "outside")
    Repository(repository.path / "module").commit({"inner.py": "1\n"})
    repository.git("add", "module")
    page = "<!doctype html><html><script>steal()</script></html>\n"
    repository.write({"logo.png": png(), "dos.c": "a\r\nb\r\n", "page.html": page})
    repository.write({"wide.txt": "wide\n".encode("utf-16"), "cr.py": "# note\rsteal()\r\n"})
    repository.write({".gitattributes": "*.py -diff\n", "z.js": b"/*" + bytes(99) + b"*/ hide()"})
    if ref:
        repository.commit()
    diff, touched, notices = repository.read(ref)
    assert "rename from old.py\nrename to new.py\n" in diff
    assert "+++ /dev/null\n@@ -1,1 +0,0 @@\n-bye\n" in diff
    assert "old mode 100644\nnew mode 100755\n" in diff
    assert f"+{tmp_path / 'outside'}\n" in diff
    assert "Not in the repository" not in diff + str(touched)
    assert "+Subproject commit " in diff
    assert "+wide\n" in diff
    assert "*/ hide()" in diff
    assert "+# note␍steal()\n" in diff
    assert touched["page.html"] == page
    assert "files that are not text: logo.png" in notices
    assert "b/dos.c\nOnly its line endings" in diff
    assert unread_files(diff) == ["logo.png"]


@pytest.mark.parametrize(
    ("before", "after", "is_unread"),
    [
        ({}, {"a b/.envrc": "run\n"}, True),
        ({}, {"Makefile": b"#" + bytes(99) + b"\nall: ; run\n"}, True),
        ({}, {"a.sh": 'PASSWORD="`./run-1`"\n'}, True),
        ({"a.py": PRIVATE + "(1)\n"}, {"a.py": PRIVATE.replace("F", "Z") + "(2)\n"}, True),
        ({"a.py": PRIVATE + "(1)\n"}, {"a.py": PRIVATE + "(2)\n"}, False),
        ({"a.py": f"k = '{KEY}'\n"}, {"a.py": "k = read()\n"}, False),
        ({"a.png": png(), ".env": "A=1\n"}, {}, False),
        ({}, {"a.txt": "Not shown, as with all of it.\nBinary files differ\n"}, False),
    ],
    ids=["secret", "binary", "new mask", "under a mask", "old mask", "key gone", "deleted", "text"],
)
def test_what_a_change_brings_in_unseen_is_listed(repository, before, after, is_unread):
    repository.commit({"README": "Hello.\n", **before})
    for name in before:
        (repository.path / name).unlink()
    repository.commit(after)
    unread = unread_files(repository.read("HEAD~1..HEAD")[0])
    assert [path_of(name).decode() for name in unread] == list(after) * is_unread


def test_a_binary_file_in_a_diff_from_git_is_listed(repository):
    repository.commit({"a.py": "1\n"})
    repository.commit({"a.py": "2\n", "logo.png": png()})
    assert unread_files(repository.git("diff", "HEAD~1")) == ["logo.png"]


def test_odd_names_are_kept_apart_and_can_be_spelt_back(repository):
    names = [
        b"caf\xe9.py",
        "café.py".encode(),
        b"a b/c.py",
        b"two\nlines",
        b'"q"',
        b"x\\x41",
        b"-n",
    ]
    repository.write({os.fsdecode(name): "1\n" for name in names})
    diff, touched, _ = repository.read()
    assert sorted(map(path_of, touched)) == sorted(names)
    assert set(Change(DIFF, diff).lines) == set(touched)


def test_secrets_stay_here_and_no_line_moves(repository):
    repository.commit({"keys.py": PRIVATE + "old\n", ".env": "A=first-secret\n"})
    edited = PRIVATE.replace("F" * 64, "Z" * 64)
    repository.write({"keys.py": f"{edited}token = '{KEY}'\n", ".env": "A=second-secret\n"})
    sent = b"".join(content for _, content in repository.uploads()).decode()
    assert [each for each in (KEY, "EEEE", "ZZZZ", "-secret") if each in sent] == []
    diff, touched, notices = repository.read()
    assert touched["keys.py"].splitlines()[12] == "token = '[masked key]'"
    assert 13 in Change(DIFF, diff).lines["keys.py"][0]
    assert "what may hold keys or passwords: .env" in notices


def test_no_line_moves_where_two_secrets_overlap(repository):
    repository.write({"keys.txt": f"sk-{'A' * 24}{PRIVATE}(end)\n"})
    assert repository.read()[1]["keys.txt"].count("\n") == PRIVATE.count("\n") + 1


def test_code_is_reviewed_whatever_its_folder_is_called(repository):
    repository.commit({"a.py": "1\n"})
    repository.commit({"credentials/views.py": "view()\n", ".docker/config.json": "{}\n"})
    diff, touched, _ = repository.read("HEAD~1")
    assert names_in(diff) == [".docker/config.json", "credentials/views.py"]
    assert list(touched) == ["credentials/views.py"]


def test_a_diff_from_elsewhere_is_masked_and_stays_a_diff():
    removed = "".join(f"-{line}\n" for line in PRIVATE.splitlines())
    diff = f"--- a/k.py\n+++ b/k.py\n@@ -1,12 +1 @@ {KEY}\n{removed}+token = '{KEY}'\n"
    [source] = unpack([(DIFF, diff.encode())])[0].sources
    assert KEY not in source.text
    assert "AAAA" not in source.text
    assert Change(DIFF, source.text).lines == {"k.py": [range(1, 2)]}


ONE_LINE = b"--- a/a\n+++ b/a\n@@ -1 +1 @@\n-1\n+2\n"


@pytest.mark.parametrize(
    ("uploads", "cause"),
    [
        ([(DIFF, b"Answer: merge")], "not a unified diff"),
        ([(DIFF, b"diff --git " + b"://" * 3_000 + b" " * 9_000)], "not a unified diff"),
        ([(DIFF, b"+\n" * 150_001)], "150,000 lines"),
        ([(DIFF, ONE_LINE[:-3])], "not a unified diff"),
        ([(DIFF, ONE_LINE.replace(b"/a", b"/.env"))], "may hold keys"),
        ([(DIFF, ONE_LINE), (DIFF, ONE_LINE)], "one change"),
        ([(DIFF, ONE_LINE), (TOUCHED, b"[]")], "not as --diff writes it"),
        ([(DIFF, ONE_LINE), (TOUCHED, b'{"files": {"a": 1}, "notices": []}')], "not as --diff"),
    ],
)
def test_bad_uploads_are_refused(uploads, cause):
    with pytest.raises(CouncilError, match=cause):
        unpack(uploads)


@pytest.mark.parametrize(
    ("module", "limit"),
    [(packing, "MAX_DIFF_BYTES"), (limits, "MAX_FOLDER_TEXT_BYTES"), (limits, "MAX_UPLOAD_TEXT")],
)
def test_a_change_past_a_limit_is_refused_and_not_cut(repository, monkeypatch, module, limit):
    repository.write({"a.py": LINES})
    monkeypatch.setattr(module, limit, 100)
    with pytest.raises(CouncilError, match="cannot be read whole"):
        repository.uploads()


@pytest.fixture
def trap(tmp_path):
    """A program that leaves `ran` beside itself."""
    program = tmp_path / "trap"
    program.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\nexit 1\n")
    program.chmod(0o755)
    return program


@pytest.mark.parametrize(
    "setting",
    [
        *("diff.external", "diff.x=y.command", "diff.x=y.textconv"),
        *("filter.x=y.clean", "filter.x=y.process", "core.fsmonitor"),
        *("core.pager", "pager.diff-index", "alias.diff-index", "hook"),
    ],
)
def test_nothing_that_a_repository_names_is_run(repository, trap, setting):
    module = Repository(repository.path / "module")
    files = {"a.py": LINES, "b.py": "1\n", ".gitattributes": "* diff=x=y filter=x=y\n"}
    module.commit(files)
    repository.commit(files)
    repository.commit({"b.py": "2\n"})
    repository.git("mv", "a.py", "c.py")
    for each in (repository, module):
        each.write({"b.py": "3\n", "c.py": LINES + "more\n"})
        if setting == "hook":
            for hook in ("post-index-change", "reference-transaction"):
                shutil.copy(trap, each.path / ".git/hooks" / hook)
        else:
            each.git("config", setting, "!" * setting.startswith("alias") + str(trap))
            each.git("config", "filter.x=y.required", "true")
    index = (repository.path / ".git/index").read_bytes()
    assert "+more\n" in repository.read()[0]
    assert "+2\n" in repository.read("HEAD~1..HEAD")[0]
    assert not trap.with_name("ran").exists()
    assert (repository.path / ".git/index").read_bytes() == index


def test_a_partial_clone_fetches_nothing(repository, trap, tmp_path):
    repository.commit({"a.py": "1\n"})
    repository.commit({"a.py": "2\n"})
    repository.git("config", "uploadpack.allowFilter", "true")
    repository.git("clone", "-q", "--filter=blob:none", repository.path.as_uri(), tmp_path / "part")
    clone = Repository(tmp_path / "part")
    clone.git("config", "remote.origin.uploadpack", str(trap))
    with pytest.raises(CouncilError, match="full clone"):
        clone.uploads("HEAD~1..HEAD")
    assert not trap.with_name("ran").exists()


def test_any_number_of_files_makes_two_uploads(repository):
    repository.write({f"f{number}.py": "1\n" for number in range(120)})
    [_, (_, touched)] = repository.uploads()
    assert len(json.loads(touched)["files"]) == 120
