"""An upgrade loses nothing: today's code finds all that 0.2.0 found in a home of its own making."""

import json
import shutil
import sqlite3
from contextlib import closing

from councilsite.home import DATABASE_FILE
from tests.released_home_0_2 import ANSWERS, FOLDER
from tests.site import Site


def facts(value, place=""):
    """Yields each plain value with its place, so that a later release may add keys."""
    if isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from facts(each, f"{place}/{key}")
    else:
        yield place, value


def test_everything_in_the_home_is_found(home):
    shutil.copytree(FOLDER / "files", home, dirs_exist_ok=True)
    with closing(sqlite3.connect(home / DATABASE_FILE)) as database:
        database.executescript((FOLDER / "database.sql").read_text(encoding="utf-8"))
    found = json.loads(Site(home, {}).shell("import tests.released_home_0_2.reading"))
    expected = json.loads(ANSWERS.read_text(encoding="utf-8"))
    assert set(facts(expected)) - set(facts(found)) == set()
