from typing import Any

from django.contrib import admin
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from councillib.views import person
from councilors import pages, services
from councilors.admin.shared import LibraryAdmin
from councilors.forms import CollectionForm
from councilors.models import Collection, Councilor


@admin.register(Collection)
class CollectionAdmin(LibraryAdmin):
    list_display = [
        "name",
        "kind",
        "size",
        "last_sync",
        "location",
        "branch",
        "shared",
        "group_names",
    ]
    ordering = ["name"]
    actions = ["sync", "push", "share", "share_with_groups", "unshare"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        collections: QuerySet[Any] = (
            super()
            .get_queryset(request)
            .annotate(size=Count("councilors__handle", filter=Q(councilors__withdrawn=False)))
        )
        return collections

    @admin.display(description="Councilors", ordering="size")
    def size(self, collection: Any) -> Any:
        return collection.size

    @admin.display(description="Last synced", ordering="synced_at")
    def last_sync(self, collection: Collection) -> object:
        return "Conflict: choose a side" if collection.conflict else collection.synced_at

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        services.discover_all()
        return super().changelist_view(request, {"title": "Collections of councilors"})

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        form = CollectionForm(request.POST or None, user=person(request))
        if not form.submit():
            return self.page(request, "form.html", form, title="Add a collection")
        pages.announce(request, form.report)
        return redirect("admin:councilors_collection_change", form.report.collection.pk)

    def change_view(
        self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        collection, user = self.editable(request, object_id), person(request)
        if request.method == "POST" and not pages.sync_as_posted(request, user, collection).problem:
            return redirect(request.path)
        size = Councilor.objects.overseen_by(user).filter(collection=collection).count()
        context = pages.collection_context(user, collection)
        return self.page(
            request, "collection.html", None, title=collection.name, size=size, **context
        )

    def is_built_in(self, row: Collection) -> bool:
        return not row.is_added

    def set_shared(self, row: Collection, user: User, shared: bool) -> None:
        services.share_collection(row, user, shared)

    def delete_model(self, request: HttpRequest, obj: Collection) -> None:
        services.remove_collection(obj, person(request))

    @admin.action(description="Sync", permissions=["change"])
    def sync(
        self, request: HttpRequest, collections: QuerySet[Collection], push: bool = False
    ) -> None:
        for collection in collections:
            pages.announce(request, services.sync(collection, person(request), push=push))

    @admin.action(description="Sync, commit and push", permissions=["change"])
    def push(self, request: HttpRequest, collections: QuerySet[Collection]) -> None:
        self.sync(request, collections, push=True)
