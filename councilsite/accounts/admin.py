"""Django's admin for users and groups, with guards against lost edits and locking everyone out."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth import forms as auth_forms
from django.contrib.auth.models import Group, User
from django.http import HttpRequest
from django.utils.text import capfirst

from councillib.admin import VersionedAdmin
from councillib.fields import VersionedForm
from discussions.models import Blindfold

RUNS_THE_SITE = ("is_active", "is_staff", "is_superuser")


class UserForm(VersionedForm, auth_forms.UserChangeForm):  # type: ignore[type-arg]
    def clean(self) -> None:
        super().clean()
        superusers = User.objects.filter(**dict.fromkeys(RUNS_THE_SITE, True))
        if list(superusers[:2]) != [self.instance]:
            return
        for name in RUNS_THE_SITE:
            if not self.cleaned_data.get(name, True):
                self.add_error(
                    name,
                    f"{self.instance} is the only superuser, so nobody could undo this. "
                    "Make someone else a superuser first.",
                )


class GroupForm(VersionedForm, forms.ModelForm):  # type: ignore[type-arg]
    pass


admin.site.unregister([Group, User])


@admin.register(Group)
class GroupAdmin(auth_admin.GroupAdmin):
    form = GroupForm


@admin.register(User)
class UserAdmin(VersionedAdmin, auth_admin.UserAdmin):  # type: ignore[type-arg]
    form = UserForm
    readonly_fields = ["last_login", "date_joined"]

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """Nobody deletes their own account, so even deleting a selection leaves a superuser."""
        return obj != request.user and super().has_delete_permission(request, obj)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Leaves out blindfolds, which would tell who has yet to answer an anonymous poll."""
        listed, counts, *refusals = super().get_deleted_objects(objs, request)
        hidden = Blindfold._meta
        counts.pop(str(hidden.verbose_name_plural), None)
        return _without(f"{capfirst(hidden.verbose_name)}: ", listed), counts, *refusals


def _without(prefix: str, listed: list[Any]) -> list[Any]:
    kept = (each for each in listed if not (isinstance(each, str) and each.startswith(prefix)))
    return [_without(prefix, each) if isinstance(each, list) else each for each in kept]
