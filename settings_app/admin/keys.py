from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import URLPattern, path

from councillib.admin import ExplainingAdmin
from settings_app.admin.shared import report_tests
from settings_app.backends.catalog import Backends
from settings_app.backends.checks import list_models
from settings_app.backends.features import check_features
from settings_app.backends.rows import backend_rows
from settings_app.forms import KeyField, keyed_backends
from settings_app.keys.keyring import save_key
from settings_app.keys.scanner import Scan
from settings_app.models import ApiKey


class SiteKeyForm(forms.ModelForm):  # type: ignore[type-arg]
    backend = forms.ChoiceField(choices=keyed_backends)
    key = KeyField(label="New key", help_text="It replaces the site's key, and is not shown again.")

    class Meta:
        model = ApiKey
        fields = ["backend"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk and "backend" in self.fields:
            self.fields["backend"].disabled = True


@admin.register(ApiKey)
class ApiKeyAdmin(ExplainingAdmin):
    """The site's keys. Superusers also see that a person has one, and may only delete it."""

    form = SiteKeyForm
    list_display = ["backend", "masked", "holder", "saved_at"]
    list_select_related = ["user"]
    list_filter = ["backend"]
    actions = ["test"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[ApiKey]:
        keys = super().get_queryset(request)
        return keys if request.user.is_superuser else keys.filter(user=None)

    def has_change_permission(self, request: HttpRequest, obj: ApiKey | None = None) -> bool:
        return (obj is None or obj.user_id is None) and super().has_change_permission(request, obj)

    def get_fields(self, request: HttpRequest, obj: ApiKey | None = None) -> list[Any]:
        if obj is None or self.has_change_permission(request, obj):
            return ["backend", "key"]
        return ["backend", "masked", "user"]

    def save_model(
        self, request: HttpRequest, obj: ApiKey, form: SiteKeyForm, change: bool
    ) -> None:
        obj.pk = save_key(None, obj.backend, form.cleaned_data["key"]).pk
        obj.refresh_from_db()

    @admin.display(description="belongs to", ordering="user__username")
    def holder(self, key: ApiKey) -> str:
        return key.user.username if key.user else "The site"

    @admin.action(description="Test selected site keys", permissions=["change"])
    def test(self, request: HttpRequest, queryset: QuerySet[ApiKey]) -> None:
        if queryset.exclude(user=None).exists():
            messages.warning(request, "A person's own key is tested only by them, in Settings.")
        report_tests(request, queryset.filter(user=None).values_list("backend", flat=True))

    def extra_urls(self) -> list[URLPattern]:
        return [
            path(f"{name}/", self.admin_site.admin_view(view), name=f"settings_app_{name}")
            for name, view in [
                ("backends", self.backends_view),
                ("models", self.models_view),
                ("scan", self.scan_view),
            ]
        ]

    def backends_view(self, request: HttpRequest) -> HttpResponse:
        if not self.has_change_permission(request):
            raise PermissionDenied
        if name := request.POST.get("full"):
            report = check_features(Backends(None), [name])
            return self._page(request, "features", f"Features of {name}", report=report)
        if request.method == "POST":
            report_tests(request, request.POST.getlist("backend"))
            return redirect(request.path)
        return self._page(request, "backends", "Backends", rows=backend_rows(None))

    def models_view(self, request: HttpRequest) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        backends = Backends(None)
        listings = list_models(backends, request.GET.getlist("backend") or backends.names())
        return self._page(request, "models", "Available models", listings=listings)

    def scan_view(self, request: HttpRequest) -> HttpResponse:
        # It reads the server's files.
        if not request.user.is_superuser:
            raise PermissionDenied
        paths = request.POST.get("paths", "")
        scan = Scan([line.strip() for line in paths.splitlines() if line.strip()])
        if "import" in request.POST and _import_chosen(request, scan):
            return redirect("admin:settings_app_apikey_changelist")
        return self._page(request, "scan", "Scan for keys", paths=paths, scan=scan)

    def _page(self, request: HttpRequest, name: str, title: str, **context: object) -> HttpResponse:
        context |= self.admin_site.each_context(request) | {"title": title, "opts": self.opts}
        return render(request, f"admin/settings_app/{name}.html", context)


def _import_chosen(request: HttpRequest, scan: Scan) -> bool:
    chosen = [found for found in scan.candidates if request.POST.get(found.backend) == found.id]
    for candidate in chosen:
        save_key(None, candidate.backend, candidate.key)
        messages.success(request, f"Saved the {candidate.backend} key {candidate.masked}.")
    if not chosen:
        messages.warning(request, "Nothing was saved. Choose a key first.")
    return bool(chosen)
