from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from councillib.views import person
from decisions.models import Webhook


@admin.register(Webhook)
class WebhookAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    """Shows and removes webhooks, without their addresses. People add their own in Settings."""

    fields = list_display = ("host", "user", "created_at", "tried_at", "error")
    search_fields = ["host", "user__username"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Webhook]:
        rows, user = Webhook.objects.select_related("user"), person(request)
        return rows if user.is_superuser else rows.filter(user=user)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
