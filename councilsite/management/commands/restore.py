from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from councillib.commands import CouncilCommand
from councillib.text import first_few
from councilsite.backups.restoring import restore
from councilsite.postgres.transfer import Report


class Command(CouncilCommand):
    help = (
        "Fill a new home from a backup, and an empty PostgreSQL database if COUNCIL_DATABASE_URL "
        "is set. Neither is overwritten if it is in use."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE", help="a file that `council backup` wrote")

    def handle(self, *args: Any, file: str, **options: Any) -> None:
        if report := restore(Path(file)):
            self.show(report)
        self.say(
            f"Restored {file} into {settings.COUNCIL_HOME}. "
            "`council serve` carries on with the discussions that the portal was running."
        )

    def show(self, report: Report) -> None:
        counts = report.counts
        self.print_table(["Table", "Rows"], [(name, f"{n:,}") for name, n in counts.items() if n])
        self.say(
            f"\nCopied {sum(counts.values()):,} rows into PostgreSQL. All {len(counts)} tables "
            "have as many as the backup's; the empty ones are not listed."
        )
        for (column, change), keys in report.repairs.items():
            rows = first_few(keys)
            self.warn(f"{column} {change}, in these rows: {rows}. The backup has the original.")
