"""Brings the database up to date on first use, without slowing every later command."""

import shlex
import sqlite3
from collections.abc import Callable, Collection
from contextlib import closing
from pathlib import Path
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, connection, models

from councillib.errors import CouncilError
from councillib.logs import redact
from councilsite.home import DATABASE_FILE, MIGRATION_LOCK_FILE

# For each table that a mere start or visit fills: which of its rows, if any, someone would miss.
MADE_UNASKED = {
    "accounts_link": "FALSE",
    "accounts_submission": "FALSE",
    "audit_entry": "action <> 'failed_sign_in'",
    "auth_permission": "FALSE",
    "axes_accessattempt": "FALSE",
    "axes_accessattemptexpiration": "FALSE",
    "billing_tally": "FALSE",
    "councilors_councilor": "FALSE",
    "councilors_source": "kind IN ('folder', 'git')",
    "django_content_type": "FALSE",
    "django_session": "FALSE",
}


def migrate_if_needed() -> None:
    if settings.COUNCIL_DATABASE_URL:
        require_no_site_left_behind()
    if not _is_new_file() and _is_current():
        return
    from filelock import FileLock

    with FileLock(settings.COUNCIL_HOME / MIGRATION_LOCK_FILE):
        if not _is_current():
            migrate()


def migrate() -> None:
    call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def stored_models() -> list[type[models.Model]]:
    """Lists every model that has a table, with those behind many-to-many fields."""
    found = apps.get_models(include_auto_created=True)
    stored = (model for model in found if model._meta.managed and not model._meta.proxy)
    return sorted(stored, key=lambda model: model._meta.db_table)


def require_empty_database() -> None:
    if table := _table_in_use():
        raise CouncilError(
            f"The PostgreSQL database holds a site already (it has rows in {table}), and a restore "
            "never overwrites. Create another database, and set COUNCIL_DATABASE_URL to it."
        )


def require_no_site_left_behind() -> None:
    """Refuses to start afresh on PostgreSQL while the home's own database holds the site."""
    home = settings.COUNCIL_HOME
    file = home / DATABASE_FILE
    if not (file.exists() and file.stat().st_size) or _table_in_use() or not _holds_a_site(file):
        return
    raise CouncilError(
        f"This site's data is in {file}, and the database in COUNCIL_DATABASE_URL is empty. To "
        "move it, stop Council and run:\n\n"
        "  COUNCIL_DATABASE_URL= council backup council.tar.gz\n"
        f"  mv {shlex.quote(str(home))} {shlex.quote(f'{home}.old')}\n"
        "  council restore council.tar.gz\n\n"
        "To stay on SQLite, unset COUNCIL_DATABASE_URL. For an empty site, set COUNCIL_HOME to a "
        "new folder."
    )


def _table_in_use() -> str:
    _connect()
    with connection.cursor() as cursor:
        return _first_with_data(connection.introspection.table_names(cursor), cursor.execute)


def _holds_a_site(file: Path) -> bool:
    try:
        with closing(sqlite3.connect(file)) as database:
            tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
            return bool(_first_with_data(tables, database.execute))
    except sqlite3.Error:
        # It may be locked or damaged, and neither shows that it is empty.
        return True


def _first_with_data(tables: Collection[str], execute: Callable[[str], Any]) -> str:
    """Names a table with something to lose. In plain SQL, since the schema may be an older one."""
    for table in (model._meta.db_table for model in stored_models()):
        query = f'SELECT 1 FROM "{table}" WHERE {MADE_UNASKED.get(table, "TRUE")} LIMIT 1'
        if table in tables and execute(query).fetchone():
            return table
    return ""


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
