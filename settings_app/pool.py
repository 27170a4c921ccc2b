from django.db import connection


def release_connection() -> None:
    """Call before a long wait, so that a few slow requests cannot empty PostgreSQL's pool."""
    if connection.settings_dict["OPTIONS"].get("pool") and not connection.in_atomic_block:
        connection.close()
