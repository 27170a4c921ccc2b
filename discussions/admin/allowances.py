from typing import Any

from django import forms
from django.contrib import admin

from discussions.models import Allowance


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
