"""What the two admin pages have in common. Every change goes through the services."""

from collections.abc import Callable, Iterable
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.helpers import AdminForm
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern, path

from councillib.admin import ExplainingAdmin
from councillib.errors import CouncilError
from councillib.views import person
from councilors import pages, services
from councilors.forms import GroupsForm


class LibraryAdmin(ExplainingAdmin):
    class Media:
        css = {"all": ["councilors/admin.css"]}

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        rows: QuerySet[Any] = self.model.objects.overseen_by(person(request))
        return rows.select_related("owner").prefetch_related("groups")

    def route(self, pattern: str, view: Callable[..., HttpResponse], name: str) -> URLPattern:
        name = f"councilors_{self.opts.model_name}_{name}"
        return path(pattern, self.admin_site.admin_view(view), name=name)

    def editable(self, request: HttpRequest, object_id: str) -> Any:
        row = self.get_object(request, object_id)
        if row is None:
            raise Http404
        if not self.has_change_permission(request, row):
            raise PermissionDenied
        return row

    def page(
        self, request: HttpRequest, template: str, form: forms.Form | None = None, **context: Any
    ) -> HttpResponse:
        if form is not None:
            names = [field.name for field in form.visible_fields()]
            context |= {"form": form, "rows": AdminForm(form, [(None, {"fields": names})], {})}  # type: ignore[arg-type]
        context |= {"opts": self.opts, "media": self.media}
        return TemplateResponse(
            request, f"admin/councilors/{template}", self.admin_site.each_context(request) | context
        )

    def for_each(
        self, request: HttpRequest, rows: Iterable[Any], act: Callable[[Any], str]
    ) -> None:
        """Acts on each row, so that one's refusal does not stop the others."""
        for row in rows:
            try:
                messages.success(request, act(row))
            except CouncilError as error:
                messages.error(request, str(error))

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> None:
        for row in queryset:
            self.delete_model(request, row)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Lists each row with what depends on it. What comes with Council is protected."""
        protected = [f"{row}, which comes with Council" for row in objs if self.is_built_in(row)]
        listed: list[str | list[str]] = []
        for row in objs:
            warnings = services.removal_warnings(row, person(request))
            listed += [f"{row} (no folder of yours is deleted)", warnings]
        return listed, {self.opts.verbose_name_plural: len(objs)}, set(), protected

    def is_built_in(self, row: Any) -> bool:
        raise NotImplementedError

    def set_shared(self, row: Any, user: User, shared: bool) -> None:
        raise NotImplementedError

    @admin.action(description="Share with the site", permissions=["change"])
    def share(self, request: HttpRequest, rows: QuerySet[Any], shared: bool = True) -> None:
        def share_one(row: Any) -> str:
            self.set_shared(row, person(request), shared)
            return f"{row} is {'shared with the site' if shared else 'private to its maker'}."

        self.for_each(request, rows, share_one)

    @admin.action(description="Share with groups", permissions=["change"])
    def share_with_groups(self, request: HttpRequest, rows: QuerySet[Any]) -> HttpResponse | None:
        sent = request.POST if "version" in request.POST else None
        form = GroupsForm(sent, list(rows), person(request))
        if not form.submit():
            return self.page(request, "groups.html", form, title="Share with groups")
        self.for_each(request, form.rows, lambda row: f"{row} is {row.reach}.")
        return None

    @admin.display(description="Groups")
    def group_names(self, row: Any) -> str:
        return ", ".join(sorted(map(str, row.groups.all())))

    @admin.action(description="Make private to the maker", permissions=["change"])
    def unshare(self, request: HttpRequest, rows: QuerySet[Any]) -> HttpResponse | None:
        user, shared = person(request), [row for row in rows if not row.is_private]
        warnings = [each for row in shared for each in services.dependents(row, user)]
        if not pages.has_seen(request, warnings):
            context = pages.warning_context(warnings) | {"title": "Make private?", "chosen": rows}
            return self.page(request, "unshare.html", None, **context)
        self.share(request, rows, shared=False)
        return None
