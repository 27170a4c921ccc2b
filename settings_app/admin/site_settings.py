from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from councillib.admin import ExplainingAdmin
from settings_app.forms import SiteSettingsForm
from settings_app.models import SiteSettings


@admin.register(SiteSettings)
class SiteSettingsAdmin(ExplainingAdmin):
    form = SiteSettingsForm

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: SiteSettings | None = None) -> bool:
        return False

    def changelist_view(
        self, request: HttpRequest, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        """Go to the form of the only row, in place of a list."""
        if not self.has_view_or_change_permission(request):
            raise PermissionDenied
        row, _ = SiteSettings.objects.get_or_create()
        return redirect("admin:settings_app_sitesettings_change", row.pk)
