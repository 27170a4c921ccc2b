import sys
from pathlib import Path
from typing import Any, NamedTuple

from django.core.management.base import CommandParser

from councillib.client import ADDRESS, TOKEN, Server
from councillib.commands import CouncilCommand, add_json_option, add_user_option
from councillib.errors import CouncilError
from councillib.owner import acting_user
from councilors import services
from councilors.describe import as_json, backend_problems, is_role
from councilors.storage import folders


class Listed(NamedTuple):
    fields: dict[str, Any]
    is_role: bool


class Command(CouncilCommand):
    help = "List the councilors that can be seated, and anything that is wrong with them."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--council", "-c", metavar="DIR", type=Path, help="list this folder, not the library"
        )
        add_user_option(parser)
        add_json_option(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        server = self.team_server(options)
        listed = _from_server(server, options) if server else _from_home(options)
        if not options["council"]:
            listed.sort(key=lambda each: each.is_role)
        if options["json"]:
            self.print_json([each.fields for each in listed])
            return
        problems = {each.fields["backend"]: each.fields["backendProblem"] for each in listed}
        closing = "\n".join(filter(None, (problems[name] for name in sorted(problems))))
        self.say("\n\n".join(filter(None, [*map(_describe, listed), closing])))


def _from_home(options: dict[str, Any]) -> list[Listed]:
    user = acting_user(options["user"])
    if options["council"]:
        rows = services.unregistered(folders.councilor_folders(options["council"]))
    else:
        rows = services.library_and_nearby(user, Path.cwd())
    problems = backend_problems(rows, user)
    return [Listed(as_json(row, problems), is_role(row)) for row in rows]


def _from_server(server: Server, options: dict[str, Any]) -> list[Listed]:
    if options["council"]:
        raise CouncilError(
            f"With {ADDRESS} set, only councilors in the server's library can sit. Leave out "
            f"--council, or unset {ADDRESS} and {TOKEN} to check a folder."
        )
    items, _ = server.items("/councilors", sys.maxsize)
    return [Listed(_fields(item), item["is_role"]) for item in items]


def _fields(item: dict[str, Any]) -> dict[str, Any]:
    """Gives the API's entry the keys of `as_json`. A server does not tell its paths."""
    same = ("id", "name", "description", "backend", "model", "interests", "shared", "state")
    return {key: item[key] for key in same} | {
        "source": item["collection"],
        "path": None,
        "problems": item["problem"].splitlines(),
        "backendProblem": item["backend_problem"],
    }


def _describe(listed: Listed) -> str:
    fields, interests = listed.fields, ", ".join(listed.fields["interests"])
    lines = [fields["description"], interests and f"Interests: {interests}"]
    if backend := fields["backend"]:
        backend += " (not ready; see below)" * bool(fields["backendProblem"])
        lines.append(f"Backend: {backend}; model: {fields['model'] or 'default'}")
    lines += [f"! {note}" for note in fields["problems"]]
    title = (
        f"{fields['id']}  {' '.join(fields['name'].split())}{' (verdict role)' * listed.is_role}"
    )
    # The Node tool's skill looks for `^  Interests`.
    return "\n  ".join([title, *(" ".join(line.split()) for line in lines if line)])
