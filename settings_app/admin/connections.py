from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from councillib.admin import ExplainingAdmin
from settings_app.admin.shared import report_tests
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

    @admin.action(description="Test selected connections", permissions=["change"])
    def test(self, request: HttpRequest, queryset: QuerySet[Connection]) -> None:
        report_tests(request, [connection.name for connection in queryset])
