"""What `council --help` prints."""

import textwrap
from collections.abc import Sequence

from django.core.management import get_commands, load_command_class

from councillib.commands import CouncilCommand

OUR_APPS = {"councilsite", "councilors", "decisions", "discussions", "settings_app", "tool_servers"}
# What a newcomer needs first. The rest follow by name.
LEADING = ["discuss", "serve", "list", "councilor", "history", "decisions"]

TEMPLATE = """\
usage: council COMMAND [options]

A council of AI personas debates your question and hands back a conclusion with its dissent.

Commands:
{commands}

Try:
  council discuss "Should we rewrite the billing service?" --mode debate
  council serve

`council COMMAND --help` explains a command, and `council --version` prints the version.
Django's commands work too, such as createsuperuser, changepassword and check;
`council help --commands` lists them all."""
REMOTE_TEMPLATE = """\
usage: council COMMAND [options]

COUNCIL_SERVER is set, so these commands work through that server, as the holder of COUNCIL_TOKEN:
{commands}

`council COMMAND --help` explains one. Unset both variables for the other commands, which act on
this computer's home."""


def our_commands(only: Sequence[str] = ()) -> dict[str, CouncilCommand]:
    apps = get_commands()
    wanted = only or dict.fromkeys([*LEADING, *sorted(apps)])
    names = [name for name in wanted if apps.get(name) in OUR_APPS]
    loaded = {name: load_command_class(apps[name], name) for name in names}
    return {name: each for name, each in loaded.items() if isinstance(each, CouncilCommand)}


def overview() -> str:
    return TEMPLATE.format(commands=_listed(our_commands()))


def remote_overview(names: Sequence[str]) -> str:
    return REMOTE_TEMPLATE.format(commands=_listed(our_commands(names)))


def _listed(commands: dict[str, CouncilCommand]) -> str:
    column = max(map(len, commands)) + 4
    lines = [
        textwrap.fill(
            _first_sentence(command.help),
            width=90,
            initial_indent=f"  {name}".ljust(column),
            subsequent_indent=" " * column,
        )
        for name, command in commands.items()
    ]
    return "\n".join(lines)


def _first_sentence(text: str) -> str:
    return " ".join(text.split()).partition(". ")[0].rstrip(".") + "."
