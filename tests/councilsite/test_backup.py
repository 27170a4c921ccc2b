import errno
import io
import json
import shutil
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
from filelock import FileLock

from audit.models import Entry
from councillib.errors import CouncilError
from councilsite.backups.contents import MANIFEST
from councilsite.backups.making import back_up
from councilsite.backups.restoring import restore
from councilsite.home import DATABASE_FILE, SECRET_KEY_FILE, SERVER_LOCK_FILE, open_home
from tests.councilors.helpers import run
from tests.loopback import Answer
from tests.released_home import unpack
from tests.site import Site

BACKUP = Path("backup.tar.gz")


def sql(home, statement, *values):
    with closing(sqlite3.connect(home / DATABASE_FILE)) as database, database:
        return database.execute(statement, values).fetchall()


def contents(home):
    found = (path for path in home.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {str(path.relative_to(home)): path.read_bytes() for path in found}


def write(path, text="text"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.fixture
def old(home, settings, db):
    settings.COUNCIL_DATABASE_URL = ""
    unpack(home)
    return home


@pytest.fixture
def move(settings, tmp_path):
    def to_a_new_home():
        settings.COUNCIL_HOME, _ = open_home(str(tmp_path / "new"))
        return settings.COUNCIL_HOME

    return to_a_new_home


def refused(new, message):
    before = contents(new)
    with pytest.raises(CouncilError, match=message):
        restore(BACKUP)
    assert contents(new) == before


def test_everything_but_logs_locks_and_jobs_comes_back(old, move):
    clone = old / "library/git/team"
    write(clone / "poetry.lock")
    write(clone / "räte/run.sh").chmod(0o755)
    (clone / ".git/refs").mkdir(parents=True)
    (clone / "link").symlink_to("räte/run.sh")
    (old / "config.json").symlink_to(write(Path("elsewhere.json"), "{}").resolve())
    kept = contents(old)
    passing = ["council.log.1", "jobs.sqlite3", "library/locks/a", "library/git/team/.git/a.lock"]
    for name in passing:
        write(old / name)
    run("backup", BACKUP)
    new = move()
    run("restore", BACKUP)
    assert BACKUP.stat().st_mode & 0o777 == 0o600
    assert contents(new) | {DATABASE_FILE: b""} == kept | {DATABASE_FILE: b""}
    assert not any((new / name).exists() for name in passing)
    clone = new / "library/git/team"
    assert ((clone / "link").is_symlink(), (clone / "poetry.lock").exists()) == (True, True)
    assert (clone / "räte/run.sh").stat().st_mode & 0o777 == 0o700
    assert (clone / ".git/refs").is_dir()
    assert sql(new, "SELECT * FROM discussions_turn") == sql(old, "SELECT * FROM discussions_turn")


def test_folders_in_the_home_move_with_it_and_others_are_named(old, move):
    add = "INSERT INTO councilors_source (name, kind, location, shared, branch, conflict) VALUES "
    for name, place in {"in": old / "mine", "out": f"{old}-other"}.items():
        sql(old, add + "(?, 'folder', ?, 1, '', '')", name, str(place))
    said = run("backup", BACKUP)
    assert (f"{old}-other are outside" in said, "mine" in said) == (True, False)
    new = move()
    restore(BACKUP)
    places = sql(new, "SELECT location FROM councilors_source WHERE kind = 'folder' ORDER BY name")
    assert places == [(str(new / "mine"),), (f"{old}-other",)]


def test_a_backup_never_overwrites_and_leaves_nothing_when_it_fails(old):
    write(BACKUP)
    faults = {BACKUP: "exists already", old / "a.tgz": "inside", Path("no/a.tgz"): "No such file"}
    for target, message in faults.items():
        with pytest.raises(CouncilError, match=message):
            back_up(target)
    write(old / DATABASE_FILE, "not a database")
    with pytest.raises(CouncilError, match="Cannot copy"):
        back_up(Path("other.tar.gz"))
    assert contents(Path.cwd()) == {str(BACKUP): b"text"}


def test_a_backup_is_in_the_audit_log(old):
    run("backup", BACKUP)
    assert Entry.objects.get().detail == f"Backup, to {BACKUP.absolute()}"


def test_a_restore_withdraws_every_notice_of_deletion(old, move):
    sql(old, "CREATE TABLE decisions_expiry AS SELECT id FROM discussions_discussion")
    back_up(BACKUP)
    new = move()
    restore(BACKUP)
    assert sql(new, "SELECT * FROM decisions_expiry") == []


def test_a_move_that_fails_half_way_is_undone(old, move, monkeypatch):
    back_up(BACKUP)
    new, replace = move(), Path.replace

    def failing(path, target):
        if target == new / "library":
            raise OSError(errno.EIO, "Input/output error")
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", failing)
    refused(new, "Input/output error")


def test_a_home_in_use_is_left_alone(old, move):
    back_up(BACKUP)
    refused(old, "never overwrites")
    new = move()
    with FileLock(new / SERVER_LOCK_FILE):
        refused(new, "Stop that server")
    write(new / "config.json")
    refused(new, "never overwrites")


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: b"",
        lambda data: b"SQLite format 3\0",
        lambda data: data[: len(data) // 2],
        lambda data: data[:-4],
        lambda data: data[:5000] + bytes(range(1, 200)) + data[5199:],
    ],
)
def test_a_damaged_backup_is_refused(old, move, spoil):
    back_up(BACKUP)
    BACKUP.write_bytes(spoil(BACKUP.read_bytes()))
    refused(move(), "damaged")


def test_a_backup_of_a_newer_schema_is_refused(old, move):
    sql(old, "INSERT INTO django_migrations VALUES (NULL, 'discussions', '9999_later', '2099')")
    back_up(BACKUP)
    refused(move(), "newer")


def entry(name, kind=tarfile.REGTYPE, target="", data=b""):
    info = tarfile.TarInfo(name)
    info.type, info.linkname, info.size = kind, str(target), len(data)
    return info, io.BytesIO(data)


def manifest(number=1):
    return entry(MANIFEST, data=json.dumps({"format": number, "home": "/old"}).encode())


def test_foreign_and_unsafe_archives_are_refused(old, move, tmp_path):
    new, outside = move(), tmp_path / "outside"
    outside.mkdir()

    def link():
        return [entry("a", tarfile.DIRTYPE), entry("a/b", tarfile.SYMTYPE, outside)]

    cases = [
        ("does not begin", [entry("notes.txt")]),
        ("newer", [manifest(2)]),
        ("lacks the database", [manifest()]),
        ("no such table", [manifest(), entry(DATABASE_FILE), entry(SECRET_KEY_FILE)]),
        ("not a plain file", [manifest(), entry("../../outside/a")]),
        ("not a plain file", [manifest(), entry(f"{outside}/a")]),
        ("not a plain file", [manifest(), entry("a", tarfile.FIFOTYPE)]),
        ("not a plain file", [manifest(), entry("a", tarfile.LNKTYPE, old / SECRET_KEY_FILE)]),
        ("not a plain file", [manifest(), entry(DATABASE_FILE, tarfile.SYMTYPE, outside / "a")]),
        ("Cannot restore", [manifest(), *link(), entry("a/b/c")]),
        ("behind a link", [manifest(), *link(), entry("a/b/c", tarfile.SYMTYPE, "d")]),
    ]
    for message, entries in cases:
        with tarfile.open(BACKUP, "w:gz") as archive:
            for each in entries:
                archive.addfile(*each)
        refused(new, message)
    assert not list(outside.iterdir())


def test_postgresql_has_its_own_tool_for_backups(settings):
    settings.COUNCIL_DATABASE_URL = "postgresql://db.test/council"
    with pytest.raises(CouncilError, match="pg_dump"):
        back_up(BACKUP)


START = """
from councillib.owner import site_owner
from tests.discussions.driving import propose
propose(site_owner(), "Is this live?", mode="debate", summary=False, from_command=False)
"""
TURNS = """
SELECT turn.status, text FROM discussions_turn AS turn
JOIN discussions_discussion AS discussion ON discussion.id = discussion_id
WHERE topic = 'Is this live?' ORDER BY round, position
"""


def council(site, *arguments):
    process = site.spawn(*map(str, arguments))
    output, _ = process.communicate(timeout=120)
    assert process.returncode == 0, output
    return output


@pytest.mark.slow
def test_a_live_discussion_carries_on_in_the_restored_home(old, loopback, tmp_path):
    loopback.script = lambda call: Answer(hold_after=2 if call.number > 3 else None)
    # The only key is the one saved in the home.
    variables = {"ANTHROPIC_BASE_URL": loopback.url}
    with Site(old, variables) as site:
        site.shell(START)
        loopback.wait_for(lambda: len(loopback.calls) == 6, timeout=60)
        council(site, "list")
        council(site, "backup", tmp_path / BACKUP)
        before = sql(old, TURNS)
    assert [status for status, _ in before] == ["complete"] * 3 + ["running"] * 3

    new = tmp_path / "new"
    new.mkdir()
    restored = Site(new, variables)
    council(restored, "restore", tmp_path / BACKUP)
    about = new / "library/home/coach/ABOUT.md"
    about.write_text(about.read_text().replace("name: Coach", "name: Trainer"))
    assert "Trainer" in council(restored, "list")
    shutil.rmtree(old)
    loopback.release()
    with restored:
        loopback.wait_for(lambda: {status for status, _ in sql(new, TURNS)} == {"complete"}, 60)
    assert (sql(new, TURNS)[:3], len(loopback.calls)) == (before[:3], 9)
