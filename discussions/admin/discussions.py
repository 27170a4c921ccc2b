from collections.abc import Callable, Iterable
from typing import Any

from django.contrib import admin, messages
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path

from councillib.admin import ExplainingAdmin
from councillib.text import printable
from discussions import access, history, services
from discussions.access import Permission
from discussions.admin import pages, transcript
from discussions.admin.actions import act_on_selected, find, may, press, resume, stop
from discussions.models import Discussion
from discussions.overview import deletion_warnings


@admin.register(Discussion)
class DiscussionAdmin(ExplainingAdmin):
    """Reads and acts through the services. No field of a discussion is edited here."""

    list_display = ["discussion", "status", "mode", "owner", "created_at"]
    list_filter = ["status", "mode", "created_at"]
    search_fields = ["topic"]
    search_help_text = "An id or a title. In those that are yours or shared with you, any words."
    ordering = ["-created_at"]
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    list_per_page = 50
    actions = ["stop", "resume"]

    @admin.display(ordering="title")
    def discussion(self, row: Discussion) -> str:
        return str(row)

    # Access

    def get_queryset(self, request: HttpRequest) -> QuerySet[Discussion]:
        return access.visible(request.user, admin=True).prefetch_related("owner")

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_delete_permission(request) and (
            obj is None or may(request, Permission.DELETE, obj)
        )

    # The list

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, {"title": "Discussions"})

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Discussion], search_term: str
    ) -> tuple[QuerySet[Discussion], bool]:
        """Finds others' private discussions only by what the list shows: this is not recorded."""
        if not (words := printable(search_term).strip()):
            return history.search(queryset, ""), False
        in_full = history.search(access.visible(request.user), words).order_by().values("pk")
        found = Q(pk__in=in_full) | Q(pk=words) | Q(title__icontains=words)
        return history.search(queryset, "").filter(found), False

    @admin.action(description="Stop selected discussions")
    def stop(self, request: HttpRequest, queryset: QuerySet[Discussion]) -> None:
        for discussion in queryset:
            act_on_selected(request, discussion, stop)

    @admin.action(description="Resume selected discussions")
    def resume(self, request: HttpRequest, queryset: QuerySet[Discussion]) -> None:
        for discussion in queryset:
            act_on_selected(request, discussion, resume)

    # Deleting

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Lists only the discussions, where Django would load every turn and source."""
        doomed = list(objs)
        refused = {"discussion" for each in doomed if not may(request, Permission.DELETE, each)}
        listed: list[str | list[str]] = []
        for each in doomed:
            notes = deletion_warnings(each)
            listed += [str(each), notes] if notes else [str(each)]
        return listed, {"discussions": len(doomed)}, refused, []

    def log_deletions(self, request: HttpRequest, queryset: Any) -> Any:
        """Logs ids alone, since a title or a question would outlive its discussion."""
        blanks = [Discussion(pk=each.pk, title=f"Discussion {each.pk}") for each in queryset]
        return super().log_deletions(request, blanks)  # type: ignore[arg-type]

    def delete_view(
        self, request: HttpRequest, object_id: str, extra_context: Any = None
    ) -> HttpResponse:
        # Django's own runs in a transaction, which would hide the stop request from the runner.
        if request.method != "POST":
            return super().delete_view(request, object_id, extra_context)
        discussion = find(request, object_id, Permission.DELETE)
        self.log_deletions(request, [discussion])
        services.delete(discussion)
        messages.success(request, "Deleted the discussion.")
        return redirect("admin:discussions_discussion_changelist")

    def delete_queryset(self, request: HttpRequest, queryset: Iterable[Discussion]) -> None:
        for discussion in queryset:
            services.delete(discussion)

    # Pages

    def extra_urls(self) -> list[URLPattern]:
        routes: list[tuple[str, Callable[..., HttpResponse], str]] = [
            ("import/", pages.import_history, "import"),
            ("<slug:pk>/follow-up/", pages.follow_up, "follow_up"),
            ("<slug:pk>/export.<slug:format>", transcript.export, "export"),
            ("<slug:pk>/infographics/<int:infographic_id>/", transcript.infographic, "infographic"),
            ("<slug:pk>/act/", press, "act"),
        ]
        return [
            path(route, self.admin_site.admin_view(view), name=f"discussions_discussion_{name}")
            for route, view, name in routes
        ]

    def add_view(
        self, request: HttpRequest, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        return pages.start(request)

    def change_view(
        self, request: HttpRequest, object_id: str, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        return transcript.page(request, object_id)
