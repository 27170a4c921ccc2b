from typing import Any

from django.contrib import admin, messages
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, reverse
from django.utils.html import format_html

from councillib.errors import CouncilError
from councillib.views import person
from councilors import pages, services
from councilors.admin.shared import LibraryAdmin
from councilors.draft_form import DraftForm
from councilors.forms import AgentsForm
from councilors.models import Collection, Councilor
from councilors.readiness import backends_of, readiness_of


class CollectionFilter(admin.SimpleListFilter):
    title, parameter_name = "collection", "source"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(row.name, row.name) for row in Collection.objects.overseen_by(person(request))]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(collection__name=self.value()) if self.value() else queryset


@admin.register(Councilor)
class CouncilorAdmin(LibraryAdmin):
    list_display = ["handle", "identity", "status", "backend", "model", "is_shared", "group_names"]
    list_filter = [CollectionFilter, "backend", "shared"]
    search_fields = ["handle", "name", "description", "tags"]
    show_facets = admin.ShowFacets.NEVER
    actions = ["duplicate", "share", "share_with_groups", "unshare", "reset"]

    @admin.display(description="Name", ordering="name")
    def identity(self, row: Councilor) -> str:
        if not row.avatar:
            return row.name
        return format_html('<img class="avatar" src="{}" alt=""> {}', row.avatar_src, row.name)

    @admin.display(description="Shared", boolean=True, ordering="shared")
    def is_shared(self, row: Councilor) -> bool:
        return row.shared

    @admin.display(description="State")
    def status(self, row: Any) -> str:
        if row.obstacle and not row.problem:
            return format_html(
                '<span class="state-broken" title="{}">cannot run</span>', row.obstacle
            )
        note = row.problem or row.warning
        return format_html('<span class="state-{0}" title="{1}">{0}</span>', row.state, note)

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        changelist, user = super().get_changelist_instance(request), person(request)
        backends = backends_of(user)
        for row in changelist.result_list:
            row.obstacle = readiness_of(row, user, backends).obstacle
        return changelist

    def extra_urls(self) -> list[URLPattern]:
        return [
            self.route("agents/", self.agents_view, "agents"),
            self.route("draft/", self.draft_view, "draft"),
            self.route("<object_id>/conflict/", self.conflict_view, "conflict"),
        ]

    def agents_view(self, request: HttpRequest) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        form = AgentsForm(*pages.sent(request), user=person(request))
        if not form.submit():
            return self.page(request, "form.html", form, title="Add from agent files")
        pages.announce_agents(request, form.report)
        return redirect("admin:councilors_councilor_changelist")

    def draft_view(self, request: HttpRequest) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        form = DraftForm(*pages.sent(request), user=person(request))
        if not form.submit():
            return self.page(request, "form.html", form, title="Draft from source material")
        pages.announce_draft(request, form.drafted.notices)
        return redirect("admin:councilors_councilor_change", form.drafted.councilor.pk)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        rows = services.up_to_date(Councilor.objects.overseen_by(person(request)))
        # Sends for the avatars that are still missing.
        services.refresh(rows.filter(avatar="").exclude(avatar_url=""))
        return super().changelist_view(request, {"title": "Councilors"})

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        return self._edit(request, None)

    def change_view(
        self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        [row] = services.refresh([self.editable(request, object_id)])
        try:
            return self._edit(request, row)
        except services.EditConflictError as conflict:
            messages.warning(request, str(conflict))
            return redirect("admin:councilors_councilor_conflict", row.pk)
        except CouncilError as error:
            context = pages.unreadable(request, error)
            return self.page(request, "edit.html", None, title=row.name, row=row, **context)

    def _edit(self, request: HttpRequest, row: Councilor | None) -> HttpResponse:
        user = person(request)
        form = pages.about_form(request, user, row)
        if form.submit() and form.councilor:
            return self._saved(request, form.councilor)
        if row is None:
            return self.page(request, "edit.html", form, title="New councilor")
        context = {
            "dependents": services.dependents(row, user),
            "obstacle": readiness_of(row, user, backends_of(user)).obstacle,
        }
        return self.page(request, "edit.html", form, title=row.name, row=row, **context)

    def _saved(self, request: HttpRequest, row: Councilor) -> HttpResponse:
        self.log_change(request, row, "Saved ABOUT.md.")
        if row.collection.kind == Collection.Kind.GIT:
            collection = reverse("admin:councilors_collection_change", args=[row.collection_id])
            link = '{} is saved. <a href="{}">Commit and push</a> when you are ready.'
            messages.success(request, format_html(link, row, collection))
        else:
            messages.success(request, f"{row} is saved.")
        if "_continue" in request.POST or row.state != "ready":
            page = reverse("admin:councilors_councilor_change", args=[row.pk])
            return redirect(page + ("?text" if "text" in request.POST else ""))
        return redirect("admin:councilors_councilor_changelist")

    def conflict_view(self, request: HttpRequest, object_id: str) -> HttpResponse:
        row, user = self.editable(request, object_id), person(request)
        pages.resolve_as_posted(request, user, row)
        if not row.pending_edit:
            return redirect("admin:councilors_councilor_change", row.pk)
        title, context = f"{row.name}: choose a version", pages.conflict_context(user, row)
        return self.page(request, "conflict.html", None, title=title, **context)

    def is_built_in(self, row: Councilor) -> bool:
        return row.collection.is_shipped

    def set_shared(self, row: Councilor, user: User, shared: bool) -> None:
        services.share(row, user, shared)

    def delete_model(self, request: HttpRequest, obj: Councilor) -> None:
        services.remove(obj, person(request))

    @admin.action(description="Duplicate", permissions=["add"])
    def duplicate(self, request: HttpRequest, rows: QuerySet[Councilor]) -> None:
        user = person(request)
        self.for_each(request, rows, lambda row: f"Made {services.duplicate(row, user)}.")

    @admin.action(description="Undo the edits to starters", permissions=["change"])
    def reset(self, request: HttpRequest, rows: QuerySet[Councilor]) -> None:
        def reset_one(row: Councilor) -> str:
            services.reset(row, person(request))
            return f"{row} is as it was installed."

        self.for_each(request, rows, reset_one)
