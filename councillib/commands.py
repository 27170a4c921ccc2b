"""What every Council command shares: error reporting, `--user`, and safe output."""

import json
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NoReturn

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.core.serializers.json import DjangoJSONEncoder

from councillib.client import ADDRESS, TOKEN, Server
from councillib.errors import CouncilError
from councillib.text import printable

WRONG_ARGUMENTS = 2


def add_user_option(parser: CommandParser) -> None:
    parser.add_argument("--user", metavar="NAME", help="act as this user, not the site's owner")


def add_json_option(parser: CommandParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


class CouncilCommand(BaseCommand):
    # The checks import every view, which would double the start-up time.
    requires_system_checks = []
    suppressed_base_arguments = {
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--traceback",
        "--no-color",
        "--force-color",
    }
    _in_a_shell = False

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            return super().execute(*args, **options)
        except CouncilError as error:
            self._fail(CommandError(printable(str(error)), returncode=WRONG_ARGUMENTS))
        except CommandError as error:
            self._fail(error)

    def run_from_argv(self, argv: list[str]) -> None:
        self._in_a_shell = True
        super().run_from_argv(argv)

    def _fail(self, error: CommandError) -> NoReturn:
        """In a shell Django would put the name of the exception's class before the message."""
        if not self._in_a_shell:
            raise error
        self.stderr.write(printable(str(error)))
        sys.exit(error.returncode)

    def add_actions(self, parser: CommandParser) -> Callable[[str, str], CommandParser]:
        """Returns what adds an action, which gives the method `_NAME` as `options["run"]`."""
        actions = parser.add_subparsers(metavar="ACTION")

        def action(name: str, summary: str) -> CommandParser:
            subparser: CommandParser = actions.add_parser(name, help=summary, description=summary)
            subparser.set_defaults(run=getattr(self, f"_{name}"))
            add_user_option(subparser)
            return subparser

        return action

    def team_server(self, options: Mapping[str, Any]) -> Server | None:
        """Returns the team's server, once it has answered, or None to work on this home."""
        if server := Server.from_environment():
            if options["user"] is not None:
                raise CouncilError(
                    f"With {ADDRESS} set you act as the person whose {TOKEN} it is. Leave out "
                    "--user, or use that person's token."
                )
            server.on_drop = self.warn
            server.check()
        return server

    def say(self, text: str = "") -> None:
        self.stdout.write(printable(text))

    def warn(self, text: str) -> None:
        self.stderr.write(printable(text), style_func=self.style.WARNING)

    def has_terminal(self) -> bool:
        return sys.stdin is not None and sys.stdin.isatty()

    def confirm(self, question: str) -> bool:
        """Ask on a terminal. Without one the answer is no."""
        if not self.has_terminal():
            return False
        self.stderr.write(f"{printable(question)} [y/N] ", style_func=str, ending="")
        self.stderr.flush()
        return sys.stdin.readline().strip().lower() in {"y", "yes"}

    def print_json(self, value: object) -> None:
        self.stdout.write(json.dumps(value, indent=2, cls=DjangoJSONEncoder))

    def print_table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        table = [[" ".join(str(cell).split()) for cell in row] for row in (header, *rows)]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        self.say("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in table))
