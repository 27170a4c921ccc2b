from collections.abc import Callable, Iterable
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path

from councillib.admin import ExplainingAdmin
from discussions import history, services
from discussions.admin import pages, transcript
from discussions.admin.actions import ACTS, act, allowed, controls, find, press
from discussions.models import Access, Discussion


@admin.register(Discussion)
class DiscussionAdmin(ExplainingAdmin):
    """Reads and acts through the services. No field of a discussion is edited here."""

    list_display = ["discussion", "status", "mode", "owner", "created_at"]
    list_filter = ["status", "mode", "created_at"]
    search_fields = ["topic"]
    search_help_text = "Words in titles, questions and turns, or an id."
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
        return allowed(request, Access.READ).prefetch_related("owner")

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_delete_permission(request) and (obj is None or controls(request, obj))

    # The list

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, {"title": "Discussions"})

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Discussion], search_term: str
    ) -> tuple[QuerySet[Discussion], bool]:
        return history.search(queryset, search_term), False

    @admin.action(description="Stop selected discussions")
    def stop(self, request: HttpRequest, queryset: QuerySet[Discussion]) -> None:
        for discussion in queryset:
            act(request, discussion, *ACTS["stop"])

    @admin.action(description="Resume selected discussions")
    def resume(self, request: HttpRequest, queryset: QuerySet[Discussion]) -> None:
        for discussion in queryset:
            act(request, discussion, *ACTS["resume"])

    # Deleting

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Django would load and list every turn and source."""
        doomed = list(objs)
        refused = {"discussion" for each in doomed if not controls(request, each)}
        return list(map(str, doomed)), {"discussions": len(doomed)}, refused, []

    def delete_view(
        self, request: HttpRequest, object_id: str, extra_context: Any = None
    ) -> HttpResponse:
        # Django's own runs in a transaction, which would hide the stop request from the runner.
        if request.method != "POST":
            return super().delete_view(request, object_id, extra_context)
        discussion = find(request, object_id, Access.OWN)
        self.log_deletions(request, [discussion])  # type: ignore[arg-type]
        act(request, discussion, services.delete, "Deleted “{}”.")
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
