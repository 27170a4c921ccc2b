from typing import Any

from django.contrib import admin
from django.contrib.auth.models import User
from django.http import HttpRequest

from billing.allowances import DEFAULT, may_set_limits
from billing.forms import AllowanceForm
from billing.models import Allowance
from councillib.views import person


class AllowanceAdminForm(AllowanceForm):
    def clean(self) -> Any:
        given, others = self.cleaned_data, Allowance.objects.exclude(pk=self.instance.pk)
        is_default = all(name in given and given[name] is None for name in ("user", "group"))
        # A unique column allows any number of empty values.
        if is_default and others.filter(DEFAULT).exists():
            self.add_error("user", "There are limits for everyone already. Change those.")
        return super().clean()


@admin.register(Allowance)
class AllowanceAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    form = AllowanceAdminForm
    fields = ["user", "group", *AllowanceForm.Meta.fields, "version"]
    list_display = ["__str__", *AllowanceForm.Meta.fields]
    list_select_related = ["user", "group"]
    search_fields = ["user__username", "group__name"]

    def has_change_permission(self, request: HttpRequest, obj: Allowance | None = None) -> bool:
        return may_set_limits(person(request), obj.user if obj else None)

    has_delete_permission = has_change_permission

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name != "user":
            return super().formfield_for_foreignkey(db_field, request, **kwargs)
        people = User.objects.order_by("username")
        if not person(request).is_superuser:
            people = people.filter(is_staff=False)
        return super().formfield_for_foreignkey(db_field, request, queryset=people, **kwargs)
