"""The options of `councilor create`, and the councilor that they describe."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User

from councilors import files, folders, services
from councilors.models import Councilor
from settings_app.text import decode


def add_create_options(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help='such as "The Lawyer"')
    parser.add_argument("--id", default="", help="made from the name if left out")
    parser.add_argument("--description", "-d", help="one line on what they bring")
    prompt = parser.add_mutually_exclusive_group()
    prompt.add_argument("--prompt", "-p", help="the system prompt")
    prompt.add_argument("--prompt-file", metavar="FILE", type=Path, help="a file that holds it")
    parser.add_argument("--backend", default="default", help="the default backend if left out")
    parser.add_argument("--model", help="the backend's default if left out")
    parser.add_argument("--temperature", type=float, help="0 to 2")
    parser.add_argument("--interests", default="", help="tags, separated by commas")


def create_from_options(options: dict[str, Any], user: User | None) -> Councilor:
    name, prompt = options["name"], options["prompt"]
    if path := options["prompt_file"]:
        prompt = decode(files.read_bytes(path, str(path), folders.MAX_BYTES), str(path))
    fields = {
        "name": name,
        "description": options["description"] or name,
        "backend": options["backend"],
        "model": options["model"],
        "temperature": options["temperature"],
        "interests": [tag.strip() for tag in options["interests"].split(",") if tag.strip()],
        "prompt": prompt or f"You are {name}. {options['description'] or ''}",
    }
    return services.create(user, fields, slug=options["id"], shared=options["shared"])
