"""The real settings, pointed at a throwaway home."""

import atexit
import os
import shutil
import tempfile

# The settings of a site that runs on this machine must not apply. COUNCIL_DATABASE_URL does, and
# Django then works in a database of its own, whose name begins with `test_`.
for name in list(os.environ):
    if name.startswith("COUNCIL_") and name != "COUNCIL_DATABASE_URL":
        del os.environ[name]

os.environ["COUNCIL_HOME"] = tempfile.mkdtemp(prefix="council-tests-")
atexit.register(shutil.rmtree, os.environ["COUNCIL_HOME"], ignore_errors=True)

from councilsite.settings import *  # noqa: E402, F403
from councilsite.settings import COUNCIL_HOME, DATABASES  # noqa: E402

if "sqlite" in DATABASES["default"]["ENGINE"]:
    # A file, because threads cannot write to an in-memory database at the same time.
    DATABASES["default"]["TEST"] = {"NAME": str(COUNCIL_HOME / "test.sqlite3")}

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
