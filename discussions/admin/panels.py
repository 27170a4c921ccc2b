from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse

from councillib.admin import ExplainingAdmin, VersionedAdmin
from councillib.errors import CouncilError
from councillib.fields import CommaListField, VersionedForm
from councillib.views import person
from discussions import saved_panels
from discussions.models import Panel


class PanelForm(VersionedForm, forms.ModelForm):  # type: ignore[type-arg]
    councilor_ids = CommaListField(
        label="Councilors",
        max_length=5000,
        widget=forms.TextInput({"class": "vLargeTextField"}),
        help_text="Ids, or models as BACKEND:MODEL, with commas between them.",
    )

    class Meta:
        model = Panel
        fields = ["name", "councilor_ids", "shared", "groups"]
        widgets = {"groups": forms.CheckboxSelectMultiple}

    def clean(self) -> dict[str, Any]:
        given: dict[str, Any] = super().clean()
        if not self.errors:
            values = {name: given[name] for name in ("name", "councilor_ids", "shared")}
            panel = Panel(pk=self.instance.pk, owner=self.instance.owner, **values)
            try:
                saved_panels.check(panel, list(given["groups"]))
            except CouncilError as error:
                raise forms.ValidationError(str(error)) from error
            given["councilor_ids"] = panel.councilor_ids
        return given


@admin.register(Panel)
class PanelAdmin(VersionedAdmin, ExplainingAdmin):
    """Staff manage their own panels and the shared ones, and a superuser everyone's."""

    form = PanelForm
    fields = tuple(PanelForm.Meta.fields)
    list_display = ["name", "councilors", "shared", "owner"]
    list_filter = ["shared"]
    search_fields = ["name"]

    @admin.display
    def councilors(self, panel: Panel) -> str:
        return ", ".join(panel.councilor_ids)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Panel]:
        user, panels = person(request), Panel.objects.select_related("owner")
        return panels if user.is_superuser else panels.filter(Q(owner=user) | Q(shared=True))

    def get_form(self, request: HttpRequest, obj: Any = None, *args: Any, **kwargs: Any) -> Any:
        form = super().get_form(request, obj, *args, **kwargs)

        class OwnedForm(form):  # type: ignore[valid-type,misc]
            def __init__(self, *args: Any, **kwargs: Any) -> None:
                super().__init__(*args, **kwargs)
                if obj is None:
                    self.instance.owner = person(request)

        return OwnedForm

    def save_model(self, request: HttpRequest, obj: Panel, form: Any, change: bool) -> None:
        before = saved_panels.reach_of(Panel.objects.filter(pk=obj.pk).first() or Panel())
        obj.save()
        obj.groups.set(form.cleaned_data["groups"])
        saved_panels.log_sharing(person(request), obj, before)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        context = {"title": "Panels", "built_in": saved_panels.built_in()}
        return super().changelist_view(request, context)
