from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.db import connection

from audit.log import Action, record
from audit.models import Entry
from councillib.commands import CouncilCommand
from councilsite.backups.making import back_up


class Command(CouncilCommand):
    help = "Copy the database, keys and councilors into one file. Discussions can go on meanwhile."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE", help="a new file, such as council.tar.gz")

    def handle(self, *args: Any, file: str, **options: Any) -> None:
        elsewhere = back_up(Path(file))
        # A backup migrates nothing, so the home may be of a release that had no log.
        if Entry._meta.db_table in connection.introspection.table_names():
            record(None, Action.EXPORT, "the site", f"Backup, to {Path(file).absolute()}")
        self.say(f"Wrote {file}. It holds your API keys and every discussion, so keep it private.")
        for folder in elsewhere:
            self.warn(f"The councilors in {folder} are outside the home, and were not copied.")
