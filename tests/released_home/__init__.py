"""A home as the first release left it, kept as text. Its keys and passwords are made up.

`python -m tests.released_home` made it. Once that release is out, never make it again.
"""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from councilsite.home import DATABASE_FILE

DUMP = Path(__file__).with_name("database.sql")
FILES = Path(__file__).with_name("files")
API_KEY = "made-up-key-for-the-released-home"
TOKEN = "council_made-up-token"


def unpack(home):
    shutil.copytree(FILES, home, dirs_exist_ok=True)
    with closing(sqlite3.connect(home / DATABASE_FILE)) as database:
        database.executescript(DUMP.read_text(encoding="utf-8"))
