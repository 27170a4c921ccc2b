"""Django's admin for users and groups, with guards against lost edits and locking everyone out."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.admin.widgets import FilteredSelectMultiple
from django.contrib.auth import admin as auth_admin
from django.contrib.auth import forms as auth_forms
from django.contrib.auth.models import Group, User
from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.text import capfirst

from councillib.admin import VersionedAdmin
from councillib.errors import CouncilError
from councillib.fields import VersionedForm
from councillib.views import person
from councilsite.accounts.access import check_may_move, may_keep
from councilsite.accounts.group_forms import GroupForm
from councilsite.accounts.group_impact import if_deleted
from councilsite.accounts.models import ApiToken
from councilsite.accounts.sso.admin import AdminPasswordForm
from councilsite.accounts.token_admin import TokenAdmin
from discussions.models import Blindfold

RUNS_THE_SITE = ("is_active", "is_staff", "is_superuser")


class UserForm(VersionedForm, auth_forms.UserChangeForm):  # type: ignore[type-arg]
    class Meta:
        help_texts = {"groups": "They open what is shared with them, and give no permissions."}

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


class PeopleWidget(FilteredSelectMultiple):
    def render(self, *args: Any, **kwargs: Any) -> SafeString:
        # The admin's script puts its two lists first in their parent, and so before the label.
        return format_html("<div>{}</div>", super().render(*args, **kwargs))


class MembersForm(GroupForm):
    actor: User
    members = forms.ModelMultipleChoiceField(
        User.objects.order_by("username"),
        required=False,
        widget=PeopleWidget("people", is_stacked=False),
    )

    def __init__(self, *args: Any, instance: Group | None = None, **kwargs: Any) -> None:
        if instance:
            kwargs["initial"] = {"members": list(instance.user_set.order_by("username"))}
        super().__init__(*args, instance=instance, **kwargs)

    def clean_members(self) -> Any:
        members = self.cleaned_data["members"]
        try:
            check_may_move(self.actor, set(members) ^ set(self.initial.get("members", ())))
        except CouncilError as error:
            raise forms.ValidationError(str(error)) from error
        return members


admin.site.unregister([Group, User])
admin.site.register(ApiToken, TokenAdmin)


@admin.register(Group)
class GroupAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    """For staff. It offers no permissions, which they could then give to themselves."""

    form = MembersForm
    ordering = ["name"]
    search_fields = ["name"]

    def has_module_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_active and request.user.is_staff

    has_add_permission = has_view_permission = has_module_permission

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        is_staff = self.has_module_permission(request)
        return is_staff and (obj is None or may_keep(person(request), obj))

    has_delete_permission = has_change_permission

    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        # Django makes this class anew for each request.
        form: Any = super().get_form(request, *args, **kwargs)
        form.actor = request.user
        return form

    def members(self, group: Group) -> str:
        """Stands in for the form's field, for someone who may only look."""
        return ", ".join(group.user_set.order_by("username").values_list("username", flat=True))

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        version = ["version"] if self.has_change_permission(request, obj) else []
        return ["name", "members", *version]

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        form.instance.user_set.set(form.cleaned_data["members"])

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Counts what depends on each. Django's own list would name other people's discussions."""
        listed = [each for group in objs for each in (str(group), if_deleted(group))]
        refused = {str(group) for group in objs if not self.has_delete_permission(request, group)}
        return listed, {"groups": len(objs)}, refused, []


@admin.register(User)
class UserAdmin(VersionedAdmin, auth_admin.UserAdmin):  # type: ignore[type-arg]
    form = UserForm
    change_password_form = AdminPasswordForm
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
