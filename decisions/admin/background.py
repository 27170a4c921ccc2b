from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest

from councillib.fields import VersionedForm
from councillib.views import person
from decisions import background
from decisions.models import Background


class BackgroundAdminForm(VersionedForm, forms.ModelForm):  # type: ignore[type-arg]
    def clean_user(self) -> Any:
        user = self.cleaned_data["user"]
        if Background.objects.filter(user=user).exclude(pk=self.instance.pk).exists():
            raise forms.ValidationError("That background exists already. Change it instead.")
        return user


@admin.register(Background)
class BackgroundAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    """Staff manage the site's and their own. Nobody reads another person's."""

    form = BackgroundAdminForm
    fields = ["user", "text", "version"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Background]:
        return background.theirs(person(request)).select_related("user")

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        kwargs |= {
            "queryset": User.objects.filter(pk=person(request).pk),
            "empty_label": "The site",
        }
        return super().formfield_for_foreignkey(db_field, request, **kwargs)
