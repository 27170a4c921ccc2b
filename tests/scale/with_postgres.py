"""Runs a command on a throwaway PostgreSQL: `python -m tests.scale.with_postgres make test`."""

import os
import signal
import subprocess
import sys

from tests.scale.servers import Postgres

if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Postgres() as postgres:
        # Only its `test_` twins exist, so a subprocess that inherits this address fails loudly.
        url = postgres.url("council")
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | {"COUNCIL_DATABASE_URL": url}))
