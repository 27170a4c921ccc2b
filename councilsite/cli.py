"""The entry point of both `council` and `manage.py`."""

import gc
import os
import sys
from difflib import get_close_matches
from io import TextIOWrapper

import django
from django.core.management import execute_from_command_line, get_commands

from councillib.commands import WRONG_ARGUMENTS
from councillib.errors import CouncilError
from councillib.text import printable
from councilsite import __version__
from councilsite.overview import overview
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
HELP_FLAGS = {"--help", "-h"}


def main() -> None:
    # Council is often run inside another Django project, whose settings must not apply.
    os.environ["DJANGO_SETTINGS_MODULE"] = "councilsite.settings"
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            # A terminal that cannot show a character must not end a discussion.
            stream.reconfigure(errors="replace")
    try:
        _run(sys.argv[1:] or ["help"])
        sys.stdout.flush()
    except CouncilError as error:
        print(printable(str(error)), file=sys.stderr)
        sys.exit(WRONG_ARGUMENTS)
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        # The reader, such as `head`, has gone. Python would complain again as it flushed on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)


def _run(arguments: list[str]) -> None:
    name, *rest = arguments
    if name in {"--version", "version"}:
        print(f"council {__version__}")
        return
    # Under runserver Django sets itself up, so that it can outlive an error in the code.
    if name != "runserver":
        _set_up_django()
        if name in HELP_FLAGS or (name == "help" and set(rest) <= HELP_FLAGS):
            print(overview())
            return
        _require_known(rest[0] if name == "help" else name)
        if name not in NO_MIGRATION and HELP_FLAGS.isdisjoint(rest):
            migrate_if_needed()
    execute_from_command_line(["council", *arguments])


def _set_up_django() -> None:
    # What loads here lives until exit. Searching it for garbage costs a quarter of a short command.
    gc.disable()
    django.setup()
    gc.freeze()
    gc.enable()


def _require_known(name: str) -> None:
    if name == "--commands" or name in get_commands():
        return
    guesses = get_close_matches(name, get_commands(), n=1)
    guess = f" Did you mean {guesses[0]}?" if guesses else ""
    raise CouncilError(f"Unknown command {name!r}.{guess} `council --help` lists the commands.")
