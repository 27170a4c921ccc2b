"""The admin's pages for sign-on, which are for superusers."""

from typing import Any

from allauth.account import admin as account_admin
from allauth.socialaccount import admin as social_admin
from django.contrib import admin
from django.contrib.auth.forms import AdminPasswordChangeForm
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from councillib.admin import ExplainingAdmin
from councillib.owner import site_owner
from councillib.views import absolute_url
from councilsite.accounts.sso.forms import SignOnForm
from councilsite.accounts.sso.identities import unlink
from councilsite.accounts.sso.models import Identity, SignOn

admin.site.unregister(
    [
        account_admin.EmailAddress,
        social_admin.SocialAccount,
        social_admin.SocialApp,
        social_admin.SocialToken,
    ]
)


class AdminPasswordForm(AdminPasswordChangeForm):  # type: ignore[type-arg]
    def clean(self) -> Any:
        data = super().clean() or {}
        is_only_way_in = SignOn.current().passwords_off and self.user == site_owner()
        if is_only_way_in and not data.get("set_usable_password"):
            self.add_error("usable_password", "The owner needs a password while others’ are off.")
        return data


@admin.register(SignOn)
class SignOnAdmin(ExplainingAdmin):
    form = SignOnForm

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """No permission that could be granted is enough."""
        return bool(getattr(request.user, "is_superuser", False))

    has_view_permission = has_change_permission

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        callback = absolute_url(request, reverse("accounts:sso_callback"))
        fields = self.get_fields(request, obj)
        return [(None, {"fields": fields, "description": f"The redirect address is {callback}"})]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        """Go to the form of the only row, in place of a list."""
        if not self.has_change_permission(request):
            raise PermissionDenied
        row, _ = SignOn.objects.get_or_create()
        return redirect("admin:accounts_signon_change", row.pk)

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        """Leaves out Django's transaction, which would lock SQLite while the provider is asked."""
        return self._changeform_view(request, *args, **kwargs)  # type: ignore[attr-defined]

    def save_model(self, request: HttpRequest, obj: SignOn, form: Any, change: bool) -> None:
        form.store()


@admin.register(Identity)
class IdentityAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    """Lists and unlinks. Only a person's own sign-in makes one."""

    list_display = ["user", "known_as", "issuer", "subject", "joined"]
    search_fields = ["user__username", "known_as", "subject"]
    ordering = ["user__username", "pk"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def delete_model(self, request: HttpRequest, obj: Identity) -> None:
        unlink(Identity.objects.filter(pk=obj.pk))

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Identity]) -> None:
        unlink(queryset)
