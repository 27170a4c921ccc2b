from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from councillib.commands import CouncilCommand
from councilsite.backups import restore


class Command(CouncilCommand):
    help = "Fill a new home from a backup. A home that is in use is never overwritten."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE", help="a file that `council backup` wrote")

    def handle(self, *args: Any, file: str, **options: Any) -> None:
        restore(Path(file))
        self.say(
            f"Restored {file} into {settings.COUNCIL_HOME}. "
            "`council serve` carries on with the discussions that the portal was running."
        )
