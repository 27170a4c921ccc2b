from typing import Any

from django.contrib import admin
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from councilors import pages, services
from councilors.admin.shared import LibraryAdmin, user_of
from councilors.forms import SourceForm
from councilors.models import Councilor, Source


@admin.register(Source)
class SourceAdmin(LibraryAdmin):
    list_display = ["name", "kind", "size", "last_sync", "location", "branch", "shared"]
    ordering = ["name"]
    actions = ["sync", "push", "share", "unshare"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        sources: QuerySet[Any] = (
            super().get_queryset(request).annotate(size=Count("councilors__handle"))
        )
        return sources

    @admin.display(description="Councilors", ordering="size")
    def size(self, source: Any) -> Any:
        return source.size

    @admin.display(description="Last synced", ordering="synced_at")
    def last_sync(self, source: Source) -> object:
        return "Conflict: choose a side" if source.conflict else source.synced_at

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        services.discover_all()
        return super().changelist_view(request, {"title": "Sources of councilors"})

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        form = SourceForm(request.POST or None, user=user_of(request))
        if not form.submit():
            return self.page(request, "form.html", form, title="Add a source")
        pages.announce(request, form.report)
        return redirect("admin:councilors_source_change", form.report.source.pk)

    def change_view(
        self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        source, user = self.editable(request, object_id), user_of(request)
        if request.method == "POST":
            pages.sync_as_posted(request, user, source)
            return redirect(request.path)
        size = Councilor.objects.overseen_by(user).filter(source=source).count()
        context = pages.source_context(user, source)
        return self.page(request, "source.html", None, title=source.name, size=size, **context)

    def is_built_in(self, row: Source) -> bool:
        return not row.is_added

    def set_shared(self, row: Source, user: User, shared: bool) -> None:
        services.share_source(row, user, shared)

    def delete_model(self, request: HttpRequest, obj: Source) -> None:
        services.remove_source(obj, user_of(request))

    @admin.action(description="Sync", permissions=["change"])
    def sync(self, request: HttpRequest, sources: QuerySet[Source], push: bool = False) -> None:
        for source in sources:
            pages.announce(request, services.sync(source, user_of(request), push=push))

    @admin.action(description="Sync, commit and push", permissions=["change"])
    def push(self, request: HttpRequest, sources: QuerySet[Source]) -> None:
        self.sync(request, sources, push=True)
