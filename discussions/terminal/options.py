"""The options of `discuss`, and the proposal that they make."""

import os
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from django.contrib.auth.models import User
from django.core.management.base import CommandParser

from councillib.commands import add_user_option
from councillib.errors import CouncilError
from councillib.paths import typed_path
from discussions import services
from discussions.exports import FILE_FORMATS
from discussions.formats.values import VERDICT_ROLES, Mode
from discussions.models import Access
from discussions.start.options import DEFAULT_ROUNDS, MAX_ROUNDS, Proposal
from discussions.terminal.topic import read_topic

# These shape a new discussion, so cannot change one that is resumed.
SHAPING = (
    "topic", "mode", "rounds", "council", "councilors", "backend", "model", "attach", "continue",
    "web", "role", "always_debate", "no_summary",
)  # fmt: skip
NAMING = (
    "council",
    "councilors",
    "backend",
    "model",
    "attach",
    "continue",
    "resume",
    "output",
    "user",
)


def add_options(parser: CommandParser) -> None:
    add = parser.add_argument
    add("topic", nargs="?", metavar="TOPIC", help="text, a file, or - for standard input")
    add(
        "-m",
        "--mode",
        type=str.lower,
        choices=[mode.value for mode in Mode],
        help="default: freeform, or the saved one",
    )
    add(
        "-r",
        "--rounds",
        type=int,
        metavar="N",
        help=f"1 to {MAX_ROUNDS}, for freeform and debate (default: {DEFAULT_ROUNDS})",
    )
    add("-c", "--council", metavar="DIR", help="seat each subfolder that has an ABOUT.md")
    add(
        "--councilors",
        nargs="+",
        action="extend",
        metavar="ID",
        help="library ids or folders, separated by spaces or commas",
    )
    add("--backend", help="run every seat and the secretary on this backend")
    add("--model", help="run every seat and the secretary on this model")
    add("--attach", action="append", metavar="PATH", help="a file or folder to read; repeatable")
    add("--no-summary", action="store_true", help="no secretary")
    add("-i", "--infographic", action="store_true", help="also make a picture")
    add("--cap", type=float, metavar="DOLLARS", help="stop before spending more than this")
    add("--continue", metavar="ID|last", help="ask a follow-up to this discussion")
    add("--resume", metavar="ID|last", help="finish a discussion, or retry its failed turns")
    add("--web", action="store_true", help="verdict: let the Scholar search the web")
    add(
        "--role",
        action="append",
        metavar="ROLE=ID",
        help=f"verdict: cast the {', '.join(VERDICT_ROLES)}",
    )
    add("--always-debate", action="store_true", help="verdict: skip the Captain's triage")
    add("-o", "--output", default="./output", metavar="DIR", help="default: ./output")
    add("-f", "--format", choices=FILE_FORMATS, default="both", help="default: both (md and json)")
    add("-q", "--quiet", action="store_true", help="print only the conclusion")
    add("-y", "--yes", action="store_true", help="agree to the built-in model, and to unread links")
    add_user_option(parser)


def check_none_empty(options: Mapping[str, Any]) -> None:
    """An unset shell variable must not attach the working folder, or pick the default vendor."""
    for name in NAMING:
        values = options[name] if isinstance(options[name], list) else [options[name]]
        if any(value is not None and not value.strip(" \t\n,") for value in values):
            raise CouncilError(f"--{name} is empty. Give it a value, or leave it out.")


def check_only_resuming(options: Mapping[str, Any]) -> None:
    for name in SHAPING:
        if options[name] is not None and options[name] is not False:
            given = "a topic" if name == "topic" else f"--{name.replace('_', '-')}"
            raise CouncilError(
                f"--resume finishes a discussion as it was begun, so it cannot take {given}. "
                "Leave that out, or ask a follow-up with --continue."
            )


def proposal_from(options: Mapping[str, Any], user: User | None) -> Proposal:
    if options["topic"] is None:
        raise CouncilError('There is no topic. Put it first: council discuss "Should we…?"')
    topic, source = read_topic(options["topic"])
    earlier = options["continue"]
    return Proposal(
        topic=topic,
        topic_source=source,
        mode=options["mode"] or "",
        rounds=options["rounds"],
        councilors=[ref for word in options["councilors"] or () for ref in _refs(word)],
        council_folder=typed_path(options["council"]) if options["council"] else None,
        roles=dict(map(_role, options["role"] or ())),
        backend=options["backend"] or "",
        model=options["model"] or "",
        summarise=not options["no_summary"],
        web_search=options["web"] or None,
        always_debate=options["always_debate"],
        infographic=options["infographic"],
        cost_cap=cost_cap(options),
        paths=[typed_path(path) for path in options["attach"] or ()],
        parent=None if earlier is None else services.find(user, earlier, Access.TAKE_PART),
        by_operator=True,
    )


def cost_cap(options: Mapping[str, Any]) -> Decimal | None:
    return None if options["cap"] is None else Decimal(str(options["cap"]))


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
