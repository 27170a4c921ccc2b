"""Brings the database up to date on first use, without slowing every later command."""

from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, connection

from councillib.errors import CouncilError
from councillib.logs import redact


def migrate_if_needed() -> None:
    if not _is_new_file() and _is_current():
        return
    from filelock import FileLock

    with FileLock(settings.COUNCIL_HOME / "migrate.lock"):
        if not _is_current():
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def _is_new_file() -> bool:
    # The first connection switches SQLite to WAL, which fails at once if another is doing so too.
    return (
        connection.vendor == "sqlite" and not Path(connection.settings_dict["NAME"]).stat().st_size
    )


def _is_current() -> bool:
    _connect()
    return _shipped_migrations() <= _applied_migrations()


def _connect() -> None:
    try:
        connection.ensure_connection()
    except DatabaseError as error:
        remedy = (
            "Check COUNCIL_DATABASE_URL, and that PostgreSQL is running; council.log may say more."
            if settings.COUNCIL_DATABASE_URL
            else f"Check that the disk of {connection.settings_dict['NAME']} has free space. "
            "If the file is damaged, restore it from a backup."
        )
        raise CouncilError(f"Cannot open the database ({redact(str(error))}). {remedy}") from error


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
