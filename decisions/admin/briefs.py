from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from decisions.briefs import links
from decisions.models import BriefLink


@admin.register(BriefLink)
class BriefLinkAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    """Lists the links that work, so that staff can revoke any. It shows no word of a brief."""

    list_display = ["__str__", "made_by", "created_at", "expires_at"]
    list_display_links = None
    list_select_related = ["made_by"]
    fields = ["made_by", "created_at", "expires_at"]
    search_fields = ["made_by__username", "discussion__id"]
    actions = ["revoke"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[BriefLink]:
        return links.working().defer("parts")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: BriefLink | None = None) -> bool:
        return False

    @admin.action(description="Revoke the selected links", permissions=["delete"])
    def revoke(self, request: HttpRequest, queryset: QuerySet[BriefLink]) -> None:
        self.log_deletions(request, queryset)
        count, _ = queryset.delete()
        self.message_user(request, f"Links revoked: {count}.")
