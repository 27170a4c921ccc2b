"""Django's PostgreSQL backend, with a pool that is usable as soon as the database is back."""

from typing import Any

from django.db.backends.postgresql import base
from psycopg import OperationalError


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        # After a restart every pooled connection is dead. CONN_HEALTH_CHECKS would find them one
        # at a time, with a growing pause after each, and time out on a healthy database.
        connection = super().get_new_connection(conn_params)
        if self.pool:
            try:
                self.pool.check_connection(connection)
            except OperationalError:
                self.pool.putconn(connection)
                self.pool.check()
                return super().get_new_connection(conn_params)
        return connection
