from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from councillib.commands import CouncilCommand, add_json_option, add_user_option
from councillib.owner import acting_user
from councilors import services
from councilors.describe import as_json, backend_problems, notes
from councilors.models import Collection, Councilor
from councilors.storage import folders


class Command(CouncilCommand):
    help = "List the councilors that can be seated, and anything that is wrong with them."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--council", "-c", metavar="DIR", type=Path, help="list this folder, not the library"
        )
        add_user_option(parser)
        add_json_option(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        user = acting_user(options["user"])
        if options["council"]:
            rows = services.unregistered(folders.councilor_folders(options["council"]))
        else:
            rows = services.library_and_nearby(user, Path.cwd())
            rows.sort(key=_is_role)
        problems = backend_problems(rows, user)
        if options["json"]:
            self.print_json([as_json(row, problems) for row in rows])
            return
        blocks = [_describe(row, row.backend in problems) for row in rows]
        self.say("\n\n".join(filter(None, [*blocks, "\n".join(problems.values())])))


def _is_role(row: Councilor) -> bool:
    return row.collection.kind == Collection.Kind.VERDICT


def _describe(row: Councilor, backend_fails: bool) -> str:
    lines = [row.description, f"Interests: {', '.join(row.interests)}" if row.tags else ""]
    if row.backend:
        backend = f"{row.backend} (not ready; see below)" if backend_fails else row.backend
        lines.append(f"Backend: {backend}; model: {row.model or 'default'}")
    lines += [f"! {note}" for note in notes(row)]
    title = f"{row}  {' '.join(row.name.split())}{' (verdict role)' if _is_role(row) else ''}"
    return "\n    ".join([title, *(" ".join(line.split()) for line in lines if line)])
