"""The admin's list of API tokens."""

from typing import Any

from django.contrib import admin
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from councillib.views import person
from councilsite.accounts.access import may_manage
from councilsite.accounts.models import ApiToken


class TokenAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    """Lists and revokes a person's own tokens, and those of the people whom they manage."""

    fields = list_display = ("name", "user", "last_characters", "created_at", "last_used_at")
    search_fields = ["name", "user__username"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[ApiToken]:
        actor = person(request)
        holders = User.objects.filter(pk__in=ApiToken.objects.values("user"))
        managed = [person for person in holders if may_manage(actor, person)]
        return ApiToken.objects.filter(user__in=[actor, *managed]).select_related("user")

    def has_module_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_active and request.user.is_staff

    has_add_permission = has_view_permission = has_delete_permission = has_module_permission

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        """Leads to the page in Settings, which shows the new secret once."""
        return redirect("accounts:tokens")
