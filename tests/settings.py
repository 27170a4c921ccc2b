"""The real settings, pointed at a throwaway home."""

import atexit
import os
import shutil
import tempfile

os.environ["COUNCIL_HOME"] = tempfile.mkdtemp(prefix="council-tests-")
atexit.register(shutil.rmtree, os.environ["COUNCIL_HOME"], ignore_errors=True)

from councilsite.settings import *  # noqa: F403
from councilsite.settings import COUNCIL_HOME, DATABASES

if "sqlite" in DATABASES["default"]["ENGINE"]:
    # A file, because threads cannot write to an in-memory database at the same time.
    DATABASES["default"]["TEST"] = {"NAME": str(COUNCIL_HOME / "test.sqlite3")}

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
