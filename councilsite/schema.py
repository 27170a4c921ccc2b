"""Brings the database up to date on first use, without slowing every later command."""

from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, connection


def migrate_if_needed() -> None:
    if _shipped_migrations() <= _applied_migrations():
        return
    from filelock import FileLock

    with FileLock(settings.COUNCIL_HOME / "migrate.lock"):
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def _shipped_migrations() -> set[tuple[str, str]]:
    # File names are enough here, and far quicker than importing Django's migration graph.
    return {
        (app.label, path.stem)
        for app in apps.get_app_configs()
        for path in Path(app.path, "migrations").glob("[0-9]*.py")
    }


def _applied_migrations() -> set[tuple[str, str]]:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT app, name FROM django_migrations")
            return set(cursor.fetchall())
    except DatabaseError:
        return set()
