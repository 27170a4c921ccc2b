"""Importing this, in `council shell`, prints every row of every model as the ORM reads it."""

import json
from datetime import date

from councilsite.schema import stored_models


def plain(value):
    if isinstance(value, bytes | memoryview):
        return bytes(value).hex()
    return value.isoformat() if isinstance(value, date) else str(value)


tables = {
    model._meta.db_table: {str(row["pk"]): row for row in model._base_manager.values("pk", *names)}
    for model in stored_models()
    for names in [[field.attname for field in model._meta.concrete_fields]]
}
print(json.dumps(tables, default=plain))
