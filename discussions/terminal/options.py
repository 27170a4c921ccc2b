"""The options of `discuss`, and the proposal that they make."""

import os
from argparse import BooleanOptionalAction
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from councillib.commands import add_user_option
from councillib.documents.files import Upload
from councillib.errors import CouncilError
from councillib.paths import typed_path
from discussions.exports import FILE_FORMATS
from discussions.start.options import Inherited, Option, Options, described, split_words
from discussions.start.proposal import Proposal
from discussions.terminal import stdin
from discussions.terminal.output import DEFAULT_FOLDER
from discussions.terminal.topic import read_topic

# These, and the options but for `RESUMABLE`, shape a new discussion, so cannot change an old one.
SHAPING = ("topic", "council", "attach", "diff", "continue")
RESUMABLE = ("cost_cap", "infographic")
ATTACH_HELP = (
    "a file or folder to read; repeatable. Piped input is attached anyway, and - waits for it"
)
DIFF_HELP = "review a git change: what is not yet committed, or all since REF. It needs no topic"
DRY_RUN_HELP = "show the seats, sources, who would see them and the estimate, and call nothing"
FAIL_ON_HELP = "exit 4 if one of these is recommended, and never 0 without a recommendation"
UNREAD_HELP = "let --fail-on pass a change though no seat could read these files; repeatable"
NAMING = (
    "council",
    "councilors",
    "panel",
    "backend",
    "model",
    "attach",
    "fail_on",
    "allow_unread_files",
    "continue",
    "resume",
    "output",
    "user",
)


def add_options(parser: CommandParser) -> None:
    add = parser.add_argument
    add("topic", nargs="?", metavar="TOPIC", help="text, a file, or - for standard input")
    add_described(parser, described())
    add("--attach", action="append", metavar="PATH", help=ATTACH_HELP)
    add("--diff", nargs="?", const=True, metavar="REF", help=DIFF_HELP)
    add("--continue", metavar="ID|last", help="ask a follow-up to this discussion")
    add("--resume", metavar="ID|last", help="finish a discussion, or retry its failed turns")
    add("-o", "--output", metavar="DIR", help=f"default: {DEFAULT_FOLDER}; - is standard output")
    add("-f", "--format", choices=FILE_FORMATS, help="default: both (md and json), or md with -o -")
    add("--json", action="store_true", help="print the JSON export alone, and write no files")
    add("--dry-run", action="store_true", help=DRY_RUN_HELP)
    add("--fail-on", action="append", metavar="OPTION[,OPTION]", help=FAIL_ON_HELP)
    add("--allow-unread-files", action="append", metavar="GLOB", help=UNREAD_HELP)
    add("-q", "--quiet", action="store_true", help="print only the conclusion")
    add("-y", "--yes", action="store_true", help="agree to the built-in model, and to unread links")
    add_user_option(parser)


def add_described(parser: CommandParser, offered: Iterable[Option]) -> None:
    add = parser.add_argument
    for option in offered:
        add(*_flags(option), dest=option.name, help=_as_help(option.help), **_reading(option))
    add("-c", "--council", metavar="DIR", help="seat each subfolder that has an ABOUT.md")


def check_none_empty(options: Mapping[str, Any]) -> None:
    """An unset shell variable must not attach the working folder, or pick the default vendor."""
    for name in filter(options.__contains__, NAMING):
        values = options[name] if isinstance(options[name], list) else [options[name]]
        if any(value is not None and not value.strip(" \t\n,") for value in values):
            flag = name.replace("_", "-")
            raise CouncilError(f"--{flag} is empty. Give it a value, or leave it out.")


def check_only_resuming(options: Mapping[str, Any]) -> None:
    if options["dry_run"]:
        raise CouncilError("--dry-run describes a new discussion or a follow-up, not a --resume.")
    shaping = {name: "a topic" if name == "topic" else f"--{name}" for name in SHAPING}
    shaping |= {each.name: _flags(each)[-1] for each in described() if each.name not in RESUMABLE}
    for name, given in shaping.items():
        if options[name] is not None:
            raise CouncilError(
                f"--resume finishes a discussion as it was begun, so it cannot take {given}. "
                "Leave that out, or ask a follow-up with --continue."
            )


def proposal_from(options: Mapping[str, Any], warn: Callable[[str], None]) -> Proposal:
    """Leaves out the discussion that it follows, which only the place where it runs can find."""
    given, attached = options["topic"], options["attach"] or []
    if given is None and options["diff"] is None:
        raise CouncilError(
            'There is no topic. Put it first: council discuss "Should we…?" Or give - to read it '
            "from standard input."
        )
    uploads = _change(options["diff"]) + _standard_input(given, attached, warn)
    topic, source = ("", "inline") if given is None else read_topic(given)
    return Proposal(
        topic,
        options_from(options),
        topic_source=source,
        council_folder=typed_path(options["council"]) if options["council"] else None,
        paths=[typed_path(path) for path in attached if path not in stdin.SPELLINGS],
        uploads=uploads,
        from_command=True,
    )


def options_from(options: Mapping[str, Any]) -> Options:
    lists = {
        "councilors": [ref for word in options["councilors"] or () for ref in _refs(word)],
        "roles": dict(map(_role, options.get("roles") or ())),
    }
    return Options.of({**options, **lists})


def _change(ref: str | bool | None) -> list[Upload]:
    """`ref` is True for a bare `--diff`."""
    if ref is None:
        return []
    if isinstance(ref, str) and not ref.strip():
        raise CouncilError("--diff has an empty REF. Name a commit, or give --diff alone.")
    from discussions import changes

    return changes.read(ref if isinstance(ref, str) else None, Path.cwd())


def _standard_input(
    topic: str | None, attached: list[str], warn: Callable[[str], None]
) -> list[Upload]:
    is_attached = any(path in stdin.SPELLINGS for path in attached)
    if topic not in stdin.SPELLINGS:
        return stdin.attached() if is_attached else stdin.piped(warn)
    if is_attached:
        raise CouncilError(
            "Standard input cannot be both the topic and an attachment. Write the topic as text."
        )
    return []


def _flags(option: Option) -> tuple[str, ...]:
    return option.flags or (f"--{option.name.replace('_', '-')}",)


def _as_help(sentences: str) -> str:
    return sentences[0].lower() + sentences[1:].rstrip(".")


def _reading(option: Option) -> dict[str, Any]:
    """Returns what tells argparse how to read the option."""
    if option.type is bool:
        can_be_on_already = option.default is not None or option.inherited != Inherited.NEVER
        action = BooleanOptionalAction if can_be_on_already else "store_true"
        return {"action": action, "default": None}
    if option.choices:
        return {"type": str.lower, "choices": list(option.choices())}
    if option.is_list_of_words:
        return {"metavar": option.metavar, "type": split_words}
    several: dict[type, dict[str, Any]] = {
        tuple: {"nargs": "+", "action": "extend"},
        dict: {"action": "append"},
    }
    return {"metavar": option.metavar, **several.get(option.type, {"type": option.type})}


def _refs(word: str) -> list[str]:
    """A folder's name may itself hold commas and spaces."""
    if os.path.exists(word):  # noqa: PTH110
        return [word]
    if "," in word:
        return [ref for piece in word.split(",") for ref in _refs(piece.strip())]
    return word.split()


def _role(casting: str) -> tuple[str, str]:
    role, _, ref = casting.partition("=")
    if not ref.strip():
        raise CouncilError(f"--role takes ROLE=ID, as in scholar=critic, not {casting!r}.")
    return role.strip().lower(), ref.strip()
