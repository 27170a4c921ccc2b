import os
import subprocess
from pathlib import Path

import pytest

from councillib.documents.files import read_paths
from councillib.errors import CouncilError
from tests import documents


def write(files, root=Path()):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)


def names(*paths):
    return [source.name for source in read_paths(list(map(Path, paths))).sources]


def test_names_are_relative_and_each_file_is_read_once(tmp_path):
    write({"app/runner.py": "run()", "notes.md": "notes"})
    write({"other/a.txt": "a", "b.txt": "b"}, tmp_path)
    assert names(".", "app", "notes.md") == ["notes.md", "app/runner.py"]
    assert names(tmp_path / "other", tmp_path / "b.txt") == ["b.txt", "other/a.txt"]


@pytest.mark.parametrize("paths", [[".", "a.txt"], ["a.txt", "."]])
def test_a_file_both_named_and_in_a_folder_counts_as_named(paths):
    write({"a.txt": "a", "b.txt": "b", "c.zip": documents.archive({"d.txt": "d"})})
    sources = read_paths(list(map(Path, paths))).sources
    found = [(source.name, source.in_folder) for source in sources]
    assert found == [("a.txt", False), ("b.txt", True), ("c.zip/d.txt", True)]


@pytest.mark.parametrize(
    "rules",
    [
        "*.log\n!keep.log",
        "\ufeff/top.py\r\nbuild/\r\n",
        "*\n!*/\n!*.py",
        "build/**\n!build/keep.log",
        "build/*\n!build/deep",
        "build\n!build/keep.log",
        "*.log\n!app/",
        "**/deep/*.py\n[\n!\n\\",
        "app/**/*.log\n*/top.py",
        "*/\n!app/",
        "/*\n!/app",
    ],
)
def test_the_same_files_are_ignored_as_by_git(rules):
    folders = ("", "app/", "app/build/", "build/", "build/deep/", "nested/")
    write({f + name: "text" for f in folders for name in ("top.py", "a.log", "keep.log")})
    write({".gitignore": rules, "nested/.gitignore": "!a.log\ntop.py"})
    subprocess.run(["git", "init", "-q"], check=True)
    listing = ["git", "ls-files", "--others", "--exclude-per-directory=.gitignore"]
    assert sorted(names(".")) == sorted(subprocess.check_output(listing, text=True).split())


def test_a_subfolder_follows_the_repository_unless_it_is_itself_ignored():
    write({".git/info/exclude": "*.tmp", ".gitignore": "*.log\nout/"})
    write(dict.fromkeys(["app/a.py", "app/a.log", "app/a.tmp", "out/b.log"], "text"))
    assert names("app", "out") == ["app/a.py", "out/b.log"]


def test_what_is_unsafe_or_useless_is_left_out_and_said(tmp_path):
    secret = [".env", "app/.env.local", "id_rsa", "tls.KEY", ".aws/config", "app/secrets.yml"]
    write(dict.fromkeys([*secret, ".git/config", "node_modules/a.js", "app/secrets.py"], "text"))
    write({"a.bin": b"\0\1", "logo.png": documents.picture(), "cut.pdf": b"%PDF-"})
    write({"outside.txt": "private"}, tmp_path)
    Path("file-link").symlink_to(tmp_path / "outside.txt")
    Path("folder-link").symlink_to(tmp_path)
    Path("env-link").symlink_to(".env")
    os.mkfifo("pipe")
    reading = read_paths([Path()])
    assert [source.name for source in reading.sources] == ["app/secrets.py"]
    assert set(reading.notices) == {
        "Left out what may hold keys or passwords: .aws/, .env, id_rsa and 3 more.",
        "Left out symbolic links: env-link, file-link, folder-link.",
        "Left out installed packages: node_modules/.",
        "Left out pipes, sockets and devices: pipe.",
        "Left out images, which can be attached by name: logo.png.",
        "Left out files that are not text: a.bin.",
        "cut.pdf is damaged, or is not the kind of file that its name says. Save it again.",
    }


def test_nothing_in_the_folder_is_run():
    write(dict.fromkeys(["anydoc.py", "json.py"], "open('ran', 'w')"))
    write({"plan.docx": documents.docx("The plan")})
    assert "plan.docx" in names(".")
    assert not Path("ran").exists()


def test_a_folder_of_images_is_read():
    write({"shots/one.png": documents.picture()})
    assert names("shots") == ["shots/one.png"]


@pytest.mark.parametrize("file", [".env", "empty.txt"])
def test_a_folder_with_nothing_to_read_is_an_error(file):
    write({f"project/{file}": ""})
    with pytest.raises(CouncilError, match=f"nothing to read in project.*{file}"):
        names("project")
