"""The entry point of both `council` and `manage.py`."""

import errno
import logging
import os
import sys
from difflib import get_close_matches
from io import TextIOWrapper
from typing import NoReturn

import django
from django.core.management import execute_from_command_line, get_commands
from django.db import OperationalError

from audit.origin import Origin, Via, coming_from
from councillib import client, tuning
from councillib.commands import WRONG_ARGUMENTS
from councillib.db import StorageError
from councillib.errors import CouncilError
from councillib.text import printable
from councilsite import __version__
from councilsite.overview import overview, remote_overview
from councilsite.schema import migrate_if_needed

# These inspect, change or must preserve the schema, or need no database.
NO_MIGRATION = {
    "backup",
    "check",
    "help",
    "makemigrations",
    "migrate",
    "restore",
    "showmigrations",
    "sqlmigrate",
}
# What these do is asked for by others, and not by whoever started them.
SERVERS = {"mcp": Via.MCP, "runserver": Via.SERVER, "serve": Via.SERVER, "worker": Via.SERVER}
# These work through COUNCIL_SERVER. Any other would act on a home, and not on the server.
REMOTE = ("discuss", "history", "list", "mcp")
# What the Node tool called them.
RENAMED = {"gui": "serve"}
HELP_FLAGS = {"--help", "-h"}
NO_ROOM = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}


def main() -> None:
    # A log that cannot be written would print a traceback for each record.
    logging.raiseExceptions = False
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            # A terminal that cannot show a character must not end a discussion.
            stream.reconfigure(errors="replace")
    try:
        _run(sys.argv[1:] or ["help"])
        sys.stdout.flush()
    except CouncilError as error:
        _fail(str(error))
    except OperationalError as error:
        logging.getLogger(__name__).exception("A command could not use the database")
        _fail(str(StorageError(error)))
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        # The reader, such as `head`, has gone.
        _drop_output()
        sys.exit(141)
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        what = error.filename or "a file"
        _fail(f"Cannot write {what} ({error.strerror}). Free some disk space, and try again.")


def _fail(message: str) -> NoReturn:
    try:
        sys.stdout.flush()
    except OSError:
        _drop_output()
    print(printable(message), file=sys.stderr)
    sys.exit(WRONG_ARGUMENTS)


def _drop_output() -> None:
    """Keeps Python from complaining again as it flushes on exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _run(arguments: list[str]) -> None:
    name, *rest = arguments
    if name in {"--version", "version"}:
        print(f"council {__version__}")
        return
    wants_overview = name in HELP_FLAGS or (name == "help" and set(rest) <= HELP_FLAGS)
    command = "" if wants_overview else rest[0] if name == "help" else name
    # A token alone is refused by the commands that would use it, and ignored by the others.
    is_remote = client.is_configured() if command in REMOTE else bool(client.address())
    # Council is often run inside another Django project, whose settings must not apply.
    module = "councilsite.client_settings" if is_remote else "councilsite.settings"
    os.environ["DJANGO_SETTINGS_MODULE"] = module
    if is_remote and command not in (*REMOTE, ""):
        raise _only_local(command)
    # Under runserver Django sets itself up, so that it can outlive an error in the code.
    if name != "runserver":
        with tuning.loading_for_good():
            django.setup()
        if wants_overview:
            print(remote_overview(REMOTE) if is_remote else overview())
            return
        _require_known(command)
        if not is_remote and name not in NO_MIGRATION and HELP_FLAGS.isdisjoint(rest):
            migrate_if_needed()
    with coming_from(Origin(SERVERS.get(name, Via.COMMAND))):
        execute_from_command_line(["council", *arguments])


def _only_local(name: str) -> CouncilError:
    return CouncilError(
        f"{client.ADDRESS} is set, and only {', '.join(REMOTE[:-1])} and {REMOTE[-1]} work through "
        "a server. Use its portal for the rest. To act on this computer's home instead, run "
        f"`env -u {client.ADDRESS} -u {client.TOKEN} council {RENAMED.get(name, name)} …`."
    )


def _require_known(name: str) -> None:
    if name == "--commands" or name in get_commands():
        return
    guesses = get_close_matches(RENAMED.get(name, name), get_commands(), n=1)
    guess = f" Did you mean {guesses[0]}?" if guesses else ""
    raise CouncilError(f"Unknown command {name!r}.{guess} `council --help` lists the commands.")
