"""What `council --help` prints."""

import textwrap

from django.core.management import get_commands, load_command_class

from councillib.commands import CouncilCommand

OUR_APPS = {"councilsite", "councilors", "decisions", "discussions", "settings_app"}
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


def our_commands() -> dict[str, CouncilCommand]:
    apps = get_commands()
    names = [
        name for name in dict.fromkeys([*LEADING, *sorted(apps)]) if apps.get(name) in OUR_APPS
    ]
    loaded = {name: load_command_class(apps[name], name) for name in names}
    return {name: each for name, each in loaded.items() if isinstance(each, CouncilCommand)}


def overview() -> str:
    commands = our_commands()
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
    return TEMPLATE.format(commands="\n".join(lines))


def _first_sentence(text: str) -> str:
    return " ".join(text.split()).partition(". ")[0].rstrip(".") + "."
