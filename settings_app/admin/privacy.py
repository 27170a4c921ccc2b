from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from billing.models import OwnAddress, PrivacyRule
from councillib.admin import ExplainingAdmin
from councillib.views import person
from settings_app import privacy
from settings_app.privacy_forms import AddressForm, RuleForm


class _OneByOne(ExplainingAdmin):
    """Deletes through `delete_model`, so that each deletion is in the audit log."""

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> None:
        for row in queryset:
            self.delete_model(request, row)


@admin.register(OwnAddress)
class OwnAddressAdmin(_OneByOne):
    form = AddressForm

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def save_model(self, request: HttpRequest, obj: OwnAddress, form: Any, change: bool) -> None:
        obj.pk = OwnAddress.objects.get(url=privacy.mark(person(request), obj.url)).pk

    def delete_model(self, request: HttpRequest, obj: OwnAddress) -> None:
        privacy.unmark(person(request), obj.url)


class RuleAdminForm(RuleForm):
    def clean(self) -> dict[str, Any]:
        super().clean()
        given = self.cleaned_data
        if not (given.get("local_only") or given.get("backends")):
            raise forms.ValidationError(
                "This rule restricts nothing. Tick something, or delete it."
            )
        if not self.instance.pk and "group" in given and privacy.rule_of(given["group"]).pk:
            raise forms.ValidationError("There is a rule for them already. Change that one.")
        return given


@admin.register(PrivacyRule)
class PrivacyRuleAdmin(_OneByOne):
    form = RuleAdminForm
    fields = ["group", "local_only", "backends", "version"]
    list_display = ["__str__", "in_words"]
    list_select_related = ["group"]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["group"] if obj else []

    def save_model(self, request: HttpRequest, obj: PrivacyRule, form: Any, change: bool) -> None:
        user = person(request)
        obj.pk = privacy.set_rule(
            user, obj.group, local_only=obj.local_only, backends=obj.backends
        ).pk

    def delete_model(self, request: HttpRequest, obj: PrivacyRule) -> None:
        privacy.set_rule(person(request), obj.group, local_only=False, backends=())
