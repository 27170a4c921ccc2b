from typing import Any

from django.core.management.base import CommandParser

from settings_app.management.scan_command import ScanCommand, add_import_option, add_scan_options


class Command(ScanCommand):
    help = "Find API keys in the environment, .env files and shell profiles."

    def add_arguments(self, parser: CommandParser) -> None:
        add_import_option(parser)
        add_scan_options(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        self.scan(options)
