"""Writes docs/commands.md from the commands' own help: `python -m tests.commands_page`.

It reads the parsers and not their printed help, which differs between versions of Python.
"""

import argparse
import os
import re
from pathlib import Path

import django

from councilsite.overview import our_commands

PAGE = Path(__file__).parents[1] / "docs" / "commands.md"
OPENING = """\
# Commands

<!-- Generated from the commands' help by `make docs`. Change the help, not this page. -->

`council X` and `python manage.py X` are the same, and `council X --help` prints what is below.
Django's commands work too, such as `createsuperuser`, `changepassword` and `check`."""


def page():
    commands = our_commands()
    blocks = [OPENING, " · ".join(f"[{name}](#council-{name})" for name in commands)]
    for name, command in commands.items():
        blocks += section(command.create_parser("council", name), f"council {name}", command.help)
    return "\n\n".join(filter(None, blocks)) + "\n"


def section(parser, title, summary):
    shown = [
        action
        for action in parser._actions
        if action.help != argparse.SUPPRESS and action.dest != "help"
    ]
    branches = [action for action in shown if isinstance(action, argparse._SubParsersAction)]
    shown.sort(key=lambda action: bool(action.option_strings))
    rows = [row(action) for action in shown if action not in branches]
    yield f"{'#' * len(title.split())} {title}"
    yield f"{text(summary[0].upper() + summary[1:]).rstrip('.')}."
    yield "\n".join(["| Argument | Meaning |", "|---|---|", *rows]) if rows else ""
    for branch in branches:
        for choice in branch._choices_actions:
            yield from section(branch.choices[choice.dest], f"{title} {choice.dest}", choice.help)


def row(action):
    choices = "|".join(map(str, action.choices or ()))
    value = action.metavar or choices or action.dest.upper()
    shapes = {0: "", "?": f"[{value}]", "*": f"[{value}...]", "+": f"{value}..."}
    flags = ", ".join(sorted(action.option_strings, key=len, reverse=True))
    usage = f"{flags} {shapes.get(action.nargs, value)}".strip()
    cells = (f"`{usage}`", text((action.help or "") % vars(action)))
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def text(help):
    return re.sub(r"\s+", " ", help).replace("<", "\\<")


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    PAGE.write_text(page(), encoding="utf-8")
