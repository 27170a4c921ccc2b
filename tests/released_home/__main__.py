"""Makes the home with today's code, and replaces the dump and the files beside this script."""

import base64
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from councilsite.home import DATABASE_FILE, SECRET_KEY_FILE
from tests.discussions.formats.test_checks import VERDICT
from tests.loopback import Loopback
from tests.released_home import DUMP, FILES
from tests.site import Site

KEYS = {
    SECRET_KEY_FILE: b"made-up-secret-key-for-the-released-home-0123456789",
    "encryption.key": base64.urlsafe_b64encode(b"made-up-key-made-up-key-made-up-"),
}


def script(call):
    if "deserves a council" in call.prompt:
        return {"debate": True, "agenda": "Find the writes."}
    if "Rank these" in call.prompt:
        return {"reason": "Clear.", "ranking": ["B", "A"]}
    if "council's verdict" in call.prompt:
        return VERDICT
    return None if call.schema else f"Answer {call.number} mentions a lighthouse."


def dump(database):
    """Python's own dump cannot be read back if it has a full-text table."""
    objects = database.execute("SELECT type, name, sql FROM sqlite_master WHERE sql NOT NULL")
    objects = objects.fetchall()
    virtual = [name for _, name, sql in objects if sql.startswith("CREATE VIRTUAL")]
    made_by_sqlite = ("sqlite_", *(f"{name}_" for name in virtual))
    ours = [each for each in objects if not each[1].startswith(made_by_sqlite)]
    yield "BEGIN"
    for kind, name, sql in ours:
        if kind == "table":
            yield sql
            columns = [f'"{row[1]}"' for row in database.execute(f"PRAGMA table_info({name})")]
            if name in virtual:
                columns.insert(0, "rowid")
            quoted = ", ".join(f"quote({column})" for column in columns)
            for row in database.execute(f"SELECT {quoted} FROM {name}"):
                yield f"INSERT INTO {name} ({', '.join(columns)}) VALUES ({', '.join(row)})"
    yield from (sql for kind, _, sql in ours if kind != "table")
    yield "COMMIT"


def main(home):
    for name, key in KEYS.items():
        (home / name).write_bytes(key)
    loopback = Loopback()
    loopback.script = script
    Site(home, {"ANTHROPIC_BASE_URL": loopback.url}).shell("import tests.released_home.filling")
    loopback.close()
    with closing(sqlite3.connect(home / DATABASE_FILE)) as database:
        # These are paths on this machine, and Council works them out again.
        database.execute("UPDATE councilors_councilor SET watched = '', stamp = ''")
        text = "".join(f"{statement};\n" for statement in dump(database))
    assert str(home) not in text
    assert str(DUMP.parents[2]) not in text
    DUMP.write_text(text, encoding="utf-8")
    shutil.rmtree(FILES, ignore_errors=True)
    shutil.copytree(home, FILES, ignore=shutil.ignore_patterns("council.*", "*.lock", "locks"))


with tempfile.TemporaryDirectory() as folder:
    main(Path(folder))
