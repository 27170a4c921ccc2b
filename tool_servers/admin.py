from functools import partial
from typing import Any

from django.contrib import admin, messages
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest

from councillib.admin import ExplainingAdmin
from councillib.views import person
from tool_servers import services
from tool_servers.forms import ONLY_SUPERUSERS, ServerForm
from tool_servers.models import Server
from tool_servers.reports import refresh_and_tell


@admin.register(Server)
class ServerAdmin(ExplainingAdmin):
    list_display = ["name", "url", "who", "tools_on"]
    actions = ["refresh"]

    class Media:
        css = {"all": ["tool_servers/admin.css"]}

    @admin.display(description="Tools that are on")
    def tools_on(self, server: Server) -> str:
        return ", ".join(tool.name for tool in server.tools.filter(enabled=True))

    def has_change_permission(self, request: HttpRequest, obj: Server | None = None) -> bool:
        return super().has_change_permission(request, obj) and _may_change(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Server | None = None) -> bool:
        return super().has_delete_permission(request, obj) and _may_change(request, obj)

    def get_fields(self, request: HttpRequest, obj: Server | None = None) -> Any:
        if obj and not self.has_change_permission(request, obj):
            return ["name", "who", "people", "groups", "tools_on"]
        return list(self.get_form(request, obj)(instance=obj).fields)

    def get_form(
        self, request: HttpRequest, obj: Server | None = None, change: bool = False, **kwargs: Any
    ) -> Any:
        is_superuser = person(request).is_superuser
        return type("ServerForm", (ServerForm,), {"may_run_commands": is_superuser})

    def save_form(self, request: HttpRequest, form: Any, change: bool) -> Any:
        return form.instance

    def save_model(self, request: HttpRequest, obj: Server, form: ServerForm, change: bool) -> None:
        form.store()
        if form.needs_listing:
            # Not before, or a slow server would hold the database's lock.
            transaction.on_commit(partial(refresh_and_tell, request, obj))

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        """The form has stored them."""

    def delete_model(self, request: HttpRequest, obj: Server) -> None:
        services.remove(obj)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Server]) -> None:
        for server in queryset:
            services.remove(server)

    @admin.action(description="List the tools of selected servers again", permissions=["change"])
    def refresh(self, request: HttpRequest, queryset: QuerySet[Server]) -> None:
        for server in queryset:
            if _may_change(request, server):
                refresh_and_tell(request, server)
            else:
                messages.error(request, f"{server}: {ONLY_SUPERUSERS}")


def _may_change(request: HttpRequest, server: Server | None) -> bool:
    return server is None or server.may_be_changed_by(person(request))
