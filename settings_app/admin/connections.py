from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from councillib.admin import ExplainingAdmin
from councillib.views import person
from settings_app.admin.shared import report_tests
from settings_app.connections import consequences, delete_connections
from settings_app.forms import ConnectionForm
from settings_app.models import Connection


@admin.register(Connection)
class ConnectionAdmin(ExplainingAdmin):
    form = ConnectionForm
    list_display = ["name", "base_url", "default_model"]
    actions = ["test"]

    def save_model(
        self, request: HttpRequest, obj: Connection, form: ConnectionForm, change: bool
    ) -> None:
        obj.save()
        form.save_key()

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Add what depends on them to the page that asks for confirmation."""
        deleted, *rest = super().get_deleted_objects(objs, request)
        return [*deleted, *consequences(list(objs), person(request))], *rest

    def delete_model(self, request: HttpRequest, obj: Connection) -> None:
        delete_connections([obj])

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Connection]) -> None:
        delete_connections(list(queryset))

    @admin.action(description="Test selected connections", permissions=["change"])
    def test(self, request: HttpRequest, queryset: QuerySet[Connection]) -> None:
        report_tests(request, [connection.name for connection in queryset])
