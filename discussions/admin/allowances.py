from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth.models import User
from django.http import HttpRequest

from discussions.models import Allowance
from discussions.usage import may_set_limits
from discussions.views.access import person


class AllowanceForm(forms.ModelForm):  # type: ignore[type-arg]
    def clean_user(self) -> Any:
        user, others = self.cleaned_data["user"], Allowance.objects.exclude(pk=self.instance.pk)
        # A unique column allows any number of empty values.
        if user is None and others.filter(user=None).exists():
            raise forms.ValidationError("There are limits for everyone already. Change those.")
        return user


@admin.register(Allowance)
class AllowanceAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    form = AllowanceForm
    list_display = ["__str__", "monthly_budget", "discussion_cap", "max_running", "unknown_price"]
    list_select_related = ["user"]
    search_fields = ["user__username"]

    def has_change_permission(self, request: HttpRequest, obj: Allowance | None = None) -> bool:
        return may_set_limits(person(request), obj.user if obj else None)

    has_delete_permission = has_change_permission

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        people = User.objects.order_by("username")
        if not person(request).is_superuser:
            people = people.filter(is_staff=False)
        return super().formfield_for_foreignkey(db_field, request, queryset=people, **kwargs)
