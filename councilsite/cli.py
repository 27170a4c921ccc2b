"""The entry point of both `council` and `manage.py`."""

import os
import sys

import django
from django.core.management import execute_from_command_line

from councilsite.schema import migrate_if_needed

# These inspect or change the schema themselves.
SCHEMA_COMMANDS = {"makemigrations", "migrate", "showmigrations", "sqlmigrate", "restore"}


def main() -> None:
    # Council is often run inside another Django project, whose settings must not apply.
    os.environ["DJANGO_SETTINGS_MODULE"] = "councilsite.settings"
    try:
        django.setup()
        if len(sys.argv) > 1 and sys.argv[1] not in SCHEMA_COMMANDS:
            migrate_if_needed()
        execute_from_command_line(sys.argv)
    except KeyboardInterrupt:
        sys.exit(130)
