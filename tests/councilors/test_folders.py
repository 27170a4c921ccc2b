from pathlib import Path

import pytest

from councillib.errors import CouncilError
from councilors.storage import avatars, folders
from councilors.storage.folders import Folder
from tests.councilors.helpers import about_text, png, write_councilor


def write_skill(shelf, name, body):
    (shelf / "skills" / name).mkdir(parents=True)
    (shelf / "skills" / name / "SKILL.md").write_text(f"---\nname: {name}\n---\n{body}\n")


def test_includes_and_skills_are_expanded(tmp_path, own_account):
    folder = write_councilor(tmp_path / "a", prompt="{{ n/b.md }}", extra="skills: [s, t, u]\n")
    (folder / "n").mkdir()
    (folder / "n/b.md").write_text("Café \\1 {{n/b.md}}\r\n", encoding="utf-16")
    write_skill(folder, "s", "Own")
    write_skill(Path(".claude"), "s", "Shadowed")
    write_skill(Path(".claude"), "t", "Project")
    write_skill(own_account / ".agents", "u", "Account")

    assert Folder(folder).read().prompt == "Café \\1 {{n/b.md}}\n\nOwn\n\nProject\n\nAccount"
    untrusted = Folder(folder, trusted=False).read()
    assert untrusted.prompt.endswith("Own")
    assert len(untrusted.warnings) == 2


@pytest.mark.parametrize(
    "name", ["../secret", "..\\secret", "{outside}", "link", "loop", ".git/config", "absent", "."]
)
def test_nothing_is_read_from_outside_the_folder(tmp_path, name):
    secret = tmp_path / "secret"
    secret.write_bytes(b"<svg >secret</svg>")
    name = name.format(outside=secret)
    extra = f"avatar: {name}\nskills: ['../../s']\n"
    folder = write_councilor(tmp_path / "a", prompt="{{" + name + "}}", extra=extra)
    (folder / "link").symlink_to(secret)
    (folder / "loop").symlink_to("loop")
    (folder / ".git").mkdir()
    (folder / ".git/config").write_bytes(secret.read_bytes())

    reading = Folder(folder).read()
    assert (reading.prompt, reading.avatar) == ("{{" + name + "}}", "")
    assert len(reading.warnings) == 3


def test_a_prompt_past_the_limit_is_refused(tmp_path):
    folder = write_councilor(tmp_path / "a", prompt="{{book}}" * 10_000)
    (folder / "book").write_text("word " * 100_000)
    with pytest.raises(CouncilError, match="larger than 20 MB"):
        Folder(folder).read()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings_and_the_letter_case_of_the_file_name(tmp_path, encoding):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/about.md").write_text(about_text("Stratège"), encoding=encoding)
    assert folders.subfolders(tmp_path) == ["a"]
    assert Folder(tmp_path / "a").read().about.name == "The Stratège"


def test_an_avatar_outlives_its_folder(tmp_path):
    folder = write_councilor(tmp_path / "a", extra="avatar: face.jpg\n")
    (folder / "face.jpg").write_bytes(png())
    name = Folder(folder).read().avatar
    (folder / "face.jpg").write_text("<html>")

    assert name.endswith(".png")
    assert avatars.path_of(name).read_bytes() == png()
    assert "not a PNG" in Folder(folder).read().warnings[0]
