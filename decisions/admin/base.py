"""What the admin's pages for decisions, polls and comments share."""

from typing import Any, ClassVar

from django.contrib import admin, messages
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.utils.decorators import method_decorator
from django.views.decorators.http import require_POST, require_safe

from councillib.admin import ExplainingAdmin
from councillib.errors import CouncilError
from councillib.text import printable
from councillib.views import person
from discussions import access
from discussions.access import Permission
from discussions.admin.actions import find
from discussions.models import AdminReading, Discussion


class TeamAdmin(ExplainingAdmin):
    """Lists rows without their words. A row opens its discussion's page, which notes the reading.

    Rows are changed only through the services, and deleted with their discussion.
    """

    needs: ClassVar[Permission] = Permission.READ
    search_fields = ["discussion__title"]
    search_help_text = "A discussion's id or title."
    ordering = ["-pk"]
    actions = None
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    list_per_page = 50

    def context(self, request: HttpRequest, discussion: Discussion) -> dict[str, Any]:
        """Returns what the page shows of a discussion."""
        raise NotImplementedError

    def act(self, request: HttpRequest, discussion: Discussion, sent: QueryDict) -> str:
        """Does what one of the page's forms asks, and says what it did."""
        raise NotImplementedError

    def route(self, name: str) -> str:
        return f"decisions_{self.opts.model_name}_{name}"

    def get_urls(self) -> list[URLPattern]:
        unused = {self.route("delete"), self.route("history")}
        return [url for url in super().get_urls() if url.name and url.name not in unused]

    def extra_urls(self) -> list[URLPattern]:
        guarded = self.admin_site.admin_view
        return [
            path("in/<slug:pk>/", guarded(self.page), name=self.route("page")),
            path("in/<slug:pk>/act/", guarded(self.press), name=self.route("act")),
        ]

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        visible = access.visible(request.user, self.needs, admin=True)
        rows = (
            super().get_queryset(request).filter(Exists(visible.filter(pk=OuterRef("discussion"))))
        )
        return rows.prefetch_related("discussion__owner")

    def get_list_select_related(self, request: HttpRequest) -> Any:
        return ()

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Any], search_term: str
    ) -> tuple[QuerySet[Any], bool]:
        words = printable(search_term).strip()
        return queryset.filter(self.matching(request, words)) if words else queryset, False

    def matching(self, request: HttpRequest, words: str) -> Q:
        return Q(discussion=words) | Q(discussion__title__icontains=words)

    @admin.display(description="Discussion")
    def about(self, row: Any) -> str:
        return str(row.discussion)

    @admin.display()
    def owner(self, row: Any) -> str:
        return str(row.discussion.owner or "")

    @method_decorator(require_safe)
    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        title = str(self.opts.verbose_name_plural).capitalize()
        return super().changelist_view(request, {"title": title})

    @method_decorator(require_safe)
    def add_view(
        self, request: HttpRequest, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        """Asks which discussion is meant, and leads to its page."""
        if not self.has_add_permission(request):
            raise Http404
        context = self._frame(request, "Choose a discussion")
        if ref := request.GET.get("discussion", "").strip():
            try:
                found = access.find(request.user, ref, self.needs, admin=True)
                return redirect(f"admin:{self.route('page')}", found.pk)
            except CouncilError as error:
                context["problem"] = error
        return TemplateResponse(request, "admin/decisions/choose.html", context)

    @method_decorator(require_safe)
    def change_view(
        self, request: HttpRequest, object_id: str, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        if not (row := self.get_object(request, object_id)):
            raise Http404
        address = reverse(f"admin:{self.route('page')}", args=[row.discussion_id])
        return redirect(f"{address}#{self.opts.model_name}-{row.pk}")

    @method_decorator(require_safe)
    def page(self, request: HttpRequest, pk: str) -> HttpResponse:
        discussion = self._opened(request, pk)
        context = self._frame(request, str(discussion)) | {
            "discussion": discussion,
            "is_shared": access.may(request.user, Permission.SEE_QUESTION, discussion),
            "act": reverse(f"admin:{self.route('act')}", args=[pk]),
            **self.context(request, discussion),
        }
        return TemplateResponse(request, f"admin/decisions/{self.opts.model_name}.html", context)

    @method_decorator(require_POST)
    def press(self, request: HttpRequest, pk: str) -> HttpResponse:
        try:
            messages.success(request, self.act(request, self._opened(request, pk), request.POST))
        except CouncilError as error:
            return render(request, "refused.html", {"reason": error}, status=400)
        return redirect(f"admin:{self.route('page')}", pk)

    def _opened(self, request: HttpRequest, pk: str) -> Discussion:
        discussion = find(request, pk, self.needs)
        access.record_reading(person(request), discussion, AdminReading.What.TRANSCRIPT)
        return discussion

    def _frame(self, request: HttpRequest, title: str) -> dict[str, Any]:
        return {**self.admin_site.each_context(request), "opts": self.opts, "title": title}
