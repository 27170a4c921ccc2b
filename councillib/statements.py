"""Statements that run for every turn, where the ORM would spend longer than the database does."""

from typing import Any

from django.db import connection
from django.db.models import Model, QuerySet


class Repeated:
    """A `values_list` query that is asked again and again."""

    def __init__(self, rows: QuerySet[Any, Any]) -> None:
        self._compiler = rows.order_by().query.get_compiler(rows.db)
        self._statement = self._compiler.as_sql()

    def rows(self) -> list[tuple[Any, ...]]:
        with connection.cursor() as cursor:
            cursor.execute(*self._statement)
            return list(self._compiler.results_iter([cursor.fetchall()], tuple_expected=True))


def update(row: Model) -> None:
    """Stores a row that exists. It sends no signal."""
    meta, quote = row._meta, connection.ops.quote_name
    fields = [f for f in meta.concrete_fields if not f.primary_key]
    with connection.cursor() as cursor:
        values = [f.get_db_prep_save(getattr(row, f.attname), cursor.db) for f in fields]
        columns = ", ".join(f'"{field.column}" = %s' for field in fields)
        cursor.execute(
            f"UPDATE {quote(meta.db_table)} SET {columns} WHERE id = %s", [*values, row.pk]
        )
