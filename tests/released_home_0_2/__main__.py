"""Makes the home with today's code, and replaces what is stored beside this script."""

import base64
import json
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from councilsite.home import DATABASE_FILE, SECRET_KEY_FILE
from tests.released_home_0_2 import ANSWERS, FOLDER
from tests.site import Site

KEYS = {
    SECRET_KEY_FILE: b"made-up-secret-key-for-the-released-home-0123456789",
    "encryption.key": base64.urlsafe_b64encode(b"made-up-key-made-up-key-made-up-"),
}
# These are paths on this machine, and Council works them out again.
FORGET_PATHS = "UPDATE councilors_councilor SET watched = '', stamp = ''"


def main(home):
    for name, key in KEYS.items():
        (home / name).write_bytes(key)
    site = Site(home, {})
    site.shell("import tests.released_home_0_2.filling")
    dump = subprocess.check_output(["sqlite3", home / DATABASE_FILE, FORGET_PATHS, ".dump"])
    shutil.rmtree(FOLDER / "files", ignore_errors=True)
    passing = shutil.ignore_patterns("council.*", "*.lock", "locks")
    shutil.copytree(home, FOLDER / "files", ignore=passing)
    answers = json.loads(site.shell("import tests.released_home_0_2.reading"))
    text = json.dumps(answers, ensure_ascii=False, separators=(",", ":"))
    for path in (home, FOLDER.parents[1]):
        assert str(path) not in dump.decode() + text
    (FOLDER / "database.sql").write_bytes(dump)
    ANSWERS.write_text(re.sub(r'("\w+ /)', r"\n\1", text) + "\n", encoding="utf-8")


with tempfile.TemporaryDirectory() as folder:
    main(Path(folder))
