from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from councillib.commands import CouncilCommand, add_json_option, add_user_option
from councillib.owner import acting_user
from councillib.paths import typed_path

NOTHING_IMPORTED, SOME_FAILED = 1, 3


class Command(CouncilCommand):
    help = "Import Council's JSON exports, or the history of the Node tool @statechange/council."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "paths",
            nargs="*",
            type=typed_path,
            metavar="PATH",
            help="JSON files, or folders of them (default: history/ in the home folder)",
        )
        add_user_option(parser)
        add_json_option(parser)

    def handle(self, *args: Any, paths: list[Path], **options: Any) -> None:
        # `council --help` imports every command, and this one needs pydantic and Pillow.
        from discussions.imports import importer

        owner, folder = acting_user(options["user"]), importer.default_folder()
        outcomes = importer.import_paths(paths or ([folder] if folder.exists() else []), owner)
        problems = [outcome.problem for outcome in outcomes if outcome.problem]
        for problem in problems:
            self.warn(problem)
        if options["json"]:
            self.print_json([asdict(outcome) for outcome in outcomes])
        elif outcomes:
            self.say(importer.tally(outcomes))
        else:
            where = ", ".join(map(str, paths or [folder]))
            self.say(f"There are no JSON files in {where}. Name the files or folder to import.")
        if problems:
            files = sum(outcome.result != "joined" for outcome in outcomes)
            raise CommandError(
                f"{len(problems)} of {files} files could not be imported.",
                returncode=SOME_FAILED if len(problems) < files else NOTHING_IMPORTED,
            )
