"""The options of `councilor create`, and the councilor that they describe."""

from argparse import ArgumentParser
from typing import Any

from django.contrib.auth.models import User

from councillib.http import is_web_address
from councillib.paths import typed_path
from councillib.text import decode
from councilors import services
from councilors.models import Councilor
from councilors.storage import about, files, folders


def add_create_options(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help='such as "The Lawyer"')
    parser.add_argument("--id", default="", help="made from the name if left out")
    parser.add_argument("--description", "-d", help="one line on what they bring")
    prompt = parser.add_mutually_exclusive_group()
    prompt.add_argument("--prompt", "-p", help="the system prompt")
    prompt.add_argument(
        "--prompt-file", metavar="FILE", type=typed_path, help="a file that holds it"
    )
    prompt.add_argument(
        "--from",
        dest="material",
        metavar="FILE_OR_URL",
        nargs="+",
        action="extend",
        help="have the default model draft the prompt from these, and keep them as includes",
    )
    parser.add_argument("--backend", default="default", help="the default backend if left out")
    parser.add_argument("--model", help="the backend's default if left out")
    parser.add_argument("--temperature", type=float, help="0 to 2")
    parser.add_argument("--effort", choices=about.EFFORTS, help="how long a reasoning model thinks")
    parser.add_argument(
        "--tool-servers", default="", help="the only ones that it uses, separated by commas"
    )
    parser.add_argument("--interests", default="", help="tags, separated by commas")


def create_from_options(options: dict[str, Any], user: User | None) -> Councilor:
    name, prompt = options["name"], options["prompt"]
    if path := options["prompt_file"]:
        prompt = decode(files.read_bytes(path, str(path), folders.MAX_BYTES), str(path))
    fields = _fields(options) | {
        "description": options["description"] or name,
        "prompt": prompt or f"You are {name}. {options['description'] or ''}",
    }
    return services.create(user, fields, slug=options["id"], shared=options["shared"])


def draft_from_options(options: dict[str, Any], user: User | None) -> tuple[Councilor, list[str]]:
    """The councilor, and what its maker should know about the material."""
    # The readers and the gateway would slow every other action's start.
    from councillib.documents.files import read_paths
    from councilors.services import draft, material

    links = [place for place in options["material"] if is_web_address(place)]
    paths = [typed_path(place) for place in options["material"] if place not in links]
    found = material.gather(read_paths(paths), links, allow_private=True)
    drafted = draft.draft_councilor(user, _fields(options), found, slug=options["id"])
    return drafted.councilor, drafted.notices


def _fields(options: dict[str, Any]) -> dict[str, Any]:
    named = ("name", "description", "backend", "model", "temperature", "effort")
    lists = {
        name: [item.strip() for item in options[name].split(",") if item.strip()]
        for name in ("interests", "tool_servers")
    }
    return {name: options[name] for name in named} | lists
