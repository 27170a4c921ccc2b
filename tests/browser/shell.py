"""One `council shell` that prepares every test of a site, since starting one takes seconds."""

import json
from contextlib import contextmanager
from subprocess import PIPE, Popen

from tests.site import MANAGE, Site

LOOP = """
import contextlib, io, json, sys, traceback
for line in sys.stdin:
    with contextlib.redirect_stdout(io.StringIO()) as output:
        try:
            exec(json.loads(line), {})
            error = ""
        except Exception:
            error = traceback.format_exc()
    print(json.dumps([output.getvalue(), error]), flush=True)
"""


@contextmanager
def site_with_shell(home, variables, *users):
    """Gives a running `Site` whose `shell` is quick, and whose `cookies` sign in the users."""
    command = [*MANAGE, "shell", "--no-imports", "-c", LOOP]
    with (
        Site(home, variables) as site,
        Popen(command, env=site.environment, cwd=home, stdin=PIPE, stdout=PIPE, text=True) as shell,
    ):

        def run(code):
            print(json.dumps(code), file=shell.stdin, flush=True)
            output, error = json.loads(shell.stdout.readline())
            assert not error, error
            return output

        site.shell = run
        site.cookies = site.sessions(*users)
        yield site
