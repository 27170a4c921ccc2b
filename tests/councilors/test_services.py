import json
import shutil
import threading
from dataclasses import asdict

import pytest

from councillib.errors import CouncilError
from councillib.http import Fetched
from councilors import services
from councilors.storage import avatars
from tests.councilors.helpers import (
    FIELDS,
    SVG,
    about_text,
    png,
    replace_in,
    seated,
    write_councilor,
)


@pytest.fixture
def lawyer(team):
    services.add_collection(str(team), None)
    return services.find("lawyer", None)


def states():
    return {str(row): row.state for row in services.library(None) if not row.collection.is_shipped}


def test_rows_follow_the_files(lawyer, team):
    replace_in(team / "lawyer/ABOUT.md", "Cite.", "{{notes.md}}")
    replace_in(team / "medic/ABOUT.md", "0.7", "9")
    assert states() == {"lawyer": "warning", "medic": "broken"}
    (team / "lawyer/notes.md").write_text("Notes")
    away = team.rename(team.with_name("away"))
    assert states() == {"lawyer": "missing", "medic": "missing"}
    away.rename(team)
    assert states() == {"lawyer": "ready", "medic": "broken"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_an_edit_keeps_the_encoding_and_the_permissions(lawyer, encoding):
    path, text = lawyer.path / "ABOUT.md", about_text("José").replace("\n", "\r\n")
    path.write_bytes(text.encode(encoding))
    path.chmod(0o640)
    services.update_fields(lawyer, None, {"temperature": 1.5}, version=None)
    assert path.read_bytes() == text.replace("0.7", "1.5").encode(encoding)
    assert path.stat().st_mode & 0o777 == 0o640
    services.update_fields(lawyer, None, {"name": "律师"}, version=None)
    assert seated("lawyer").name == "律师"


def test_an_unchanged_or_invalid_edit_does_not_touch_the_file(lawyer):
    path, file = lawyer.path / "ABOUT.md", services.read(lawyer, None)
    before = path.stat().st_ino
    services.update_fields(lawyer, None, asdict(file.fields), version=file.version)
    services.update_text(lawyer, None, file.text.replace("\n", "\r\n"), version=None)
    with pytest.raises(CouncilError, match="line 7"):
        services.update_text(lawyer, None, file.text.replace("0.7", "7"), version=None)
    assert path.stat().st_ino == before


def test_edited_starters_outlast_an_upgrade_and_the_others_follow_it(starters, settings):
    shipped = (starters / "critic/ABOUT.md").read_bytes()
    critic = services.find("critic", None)
    services.update_fields(critic, None, {"prompt": "Mine."}, version=None)
    assert (starters / "critic/ABOUT.md").read_bytes() == shipped

    settings.COUNCIL_STARTERS_DIR = shutil.copytree(starters, starters.with_name("upgraded"))
    for slug in ("critic", "creative"):
        (settings.COUNCIL_STARTERS_DIR / slug / "ABOUT.md").write_text(about_text(prompt="New."))
    assert (seated("critic").prompt, seated("creative").prompt) == ("Mine.", "New.")
    services.reset(critic, None)
    assert (seated("critic").prompt, critic.name) == ("New.", "The Lawyer")


def test_removing_keeps_the_folder_and_adding_again_restores(lawyer, team):
    services.remove(lawyer, None)
    assert states() == {"medic": "ready"}
    assert [str(row) for row in services.add_collection(str(team), None).added] == ["lawyer"]
    services.remove_collection(lawyer.collection, None)
    assert states() == {}
    assert (team / "lawyer/ABOUT.md").exists()


def test_a_created_councilor_has_a_folder_and_is_removed_to_the_trash(home):
    fields = FIELDS | {"prompt": "{{n/a.md}}"}
    first = services.create(None, fields, extra_files={"n/a.md": b"Notes"})
    assert str(services.create(None, FIELDS)) == "coach-2"
    assert seated("coach").prompt == "Notes"
    services.remove(first, None)
    assert [path.read_text() for path in home.glob("library/trash/*/n/a.md")] == ["Notes"]


@pytest.mark.parametrize(
    "bad",
    [
        {"slug": "../up"},
        {"slug": "critic"},
        {"extra_files": {"../up": b""}},
        {"extra_files": {"about.md": b""}},
        {"extra_files": {"a": b"", "a/b": b""}},
    ],
)
def test_a_refused_creation_leaves_nothing(home, bad):
    with pytest.raises(CouncilError):
        services.create(None, FIELDS, **bad)
    assert not list(home.glob("library/home/*"))


def test_a_copy_has_only_the_files_that_are_named(lawyer, member):
    replace_in(lawyer.path / "ABOUT.md", "Cite.", "{{notes.md}}")
    (lawyer.path / "notes.md").write_text("Notes")
    (lawyer.path / ".env").write_text("KEY=secret")
    copy = services.duplicate(lawyer, member)
    assert (copy.name, copy.owner, copy.shared) == ("The Lawyer (copy)", member, False)
    assert sorted(path.name for path in copy.path.iterdir()) == ["ABOUT.md", "notes.md"]


CHANGES = [
    lambda row, user: services.update_fields(row, user, {"name": "X"}, version=None),
    lambda row, user: services.update_text(row, user, about_text(), version=None),
    lambda row, user: services.share(row, user, False),
    lambda row, user: services.resolve_conflict(row, user, "mine", seen=None),
    services.conflict_diff,
    services.reset,
    services.removal_warnings,
    services.remove,
    lambda row, user: services.sync(row.collection, user),
    lambda row, user: services.unpushed_diff(row.collection, user),
    lambda row, user: services.share_collection(row.collection, user, False),
    lambda row, user: services.remove_collection(row.collection, user),
]


def test_only_the_maker_or_staff_can_change_a_councilor(member, stranger):
    coach = services.create(member, FIELDS)
    for look in (services.read, services.duplicate):
        with pytest.raises(CouncilError, match="no such councilor"):
            look(coach, stranger)
    services.share(coach, member, True)
    assert services.read(coach, stranger).fields.name == "Coach"
    for change in CHANGES:
        with pytest.raises(CouncilError, match="maker or staff"):
            change(coach, stranger)
    stranger.is_staff = True
    services.update_fields(coach, stranger, {"name": "Mentor"}, version=None)
    assert seated("coach", member).name == "Mentor"


def test_deleting_an_account_takes_only_what_was_personal(owner, member, stranger, team):
    services.add_collection(str(team), owner)
    services.share(services.find("medic", owner), owner, False)
    services.create(owner, FIELDS, slug="for-all")
    services.create(owner, FIELDS, slug="for-owner", shared=False)
    services.create(member, FIELDS, slug="by-member", shared=True)
    services.create(stranger, FIELDS, slug="by-stranger", shared=True)
    owner.delete()
    member.delete()
    assert set(states()) == {"lawyer", "medic", "for-all", "by-stranger"}
    assert {"medic", "critic"} & set(map(str, services.library(stranger))) == {"critic"}


def test_a_member_cannot_read_the_servers_skills(member, own_account):
    skill = own_account / ".claude/skills/inside/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("Secret")
    services.create(member, FIELDS | {"skills": ["inside"]})
    services.create(None, FIELDS | {"skills": ["inside"]})
    assert seated("coach", member).prompt == "Ask why."
    assert seated("coach-2", member).prompt == "Ask why.\n\nSecret"


def test_an_uploaded_avatar_is_checked_and_served_inert(member, client):
    coach = services.create(member, FIELDS)
    with pytest.raises(CouncilError, match="not a PNG"):
        avatars.store(png()[:40])
    services.update_fields(coach, member, {}, version=None, upload=avatars.store(SVG))

    assert client.get(coach.avatar_src).status_code == 302
    client.force_login(member)
    response = client.get(coach.avatar_src)
    assert (response.content, response["Content-Type"]) == (SVG, "image/svg+xml")
    assert response["Content-Security-Policy"].startswith("sandbox; default-src 'none'")
    assert client.get(coach.avatar_src.replace(".svg", ".png")).status_code == 404


def test_a_url_avatar_is_fetched_once_and_never_to_list_or_seat(lawyer, monkeypatch):
    calls = []

    async def fetch(url, *, allow_private, max_bytes):
        calls.append((url, allow_private))
        return Fetched(url, "image/svg+xml", SVG)

    monkeypatch.setattr(avatars, "fetch", fetch)
    replace_in(lawyer.path / "ABOUT.md", "team:", "avatar: https://a.example/f\nteam:")
    assert (states()["lawyer"], seated("lawyer").avatar, calls) == ("ready", "", [])
    for _ in range(2):
        services.sync(lawyer.collection, None)
    assert calls == [("https://a.example/f", False)]
    assert seated("lawyer").avatar == services.find("lawyer", None).avatar == avatars.store(SVG)


def test_a_page_sends_for_the_avatars_of_config_json_without_waiting(
    team, home, client, member, monkeypatch
):
    calls, page_is_sent = [], threading.Event()

    async def fetch(url, **limits):
        calls.append(url)
        if not page_is_sent.wait(5) or "dead" in url:
            raise CouncilError("No answer.")
        return Fetched(url, "image/svg+xml", SVG)

    def look():
        page = client.get("/councilors/").text
        page_is_sent.set()
        for thread in threading.enumerate():
            if thread.name == "avatars":
                thread.join()
        return page

    monkeypatch.setattr(avatars, "fetch", fetch)
    monkeypatch.setattr(avatars, "_retry_at", {})
    folders = {
        name: {"path": str(write_councilor(team / name, extra=f"avatar: https://{name}.example\n"))}
        for name in ("dead", "live")
    }
    (home / "config.json").write_text(json.dumps({"councilors": folders}))
    client.force_login(member)
    assert [avatars.store(SVG) in look() for _ in range(3)] == [False, True, True]
    assert sorted(calls) == ["https://dead.example", "https://live.example"]


def test_an_avatar_that_cannot_be_fetched_means_initials(dead_url):
    coach = services.create(None, FIELDS | {"avatar": dead_url})
    assert (coach.avatar, coach.avatar_url, coach.state) == ("", dead_url, "ready")
