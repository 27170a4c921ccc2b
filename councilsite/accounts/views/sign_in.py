from typing import Any, cast

from django.contrib import messages
from django.contrib.auth import views as auth_views
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.urls import reverse, reverse_lazy

from councillib.owner import site_owner
from councilsite.accounts.forms import PasswordForm, SignInForm
from councilsite.accounts.passwords import may_use_password
from councilsite.accounts.revocation import keep_tokens
from councilsite.accounts.sso.identities import why_it_stays_linked
from councilsite.accounts.sso.models import SignOn


class SignIn(auth_views.LoginView):
    template_name = "accounts/sign_in.html"
    form_class = SignInForm
    redirect_authenticated_user = True

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(
            needs_setup=site_owner() is None, sign_on=SignOn.current(), **kwargs
        )


@login_not_required
def admin_sign_in(request: HttpRequest) -> HttpResponse:
    """Takes the place of the admin's own form, so that there is one way in."""
    if request.user.is_authenticated and not request.user.is_staff:
        raise PermissionDenied("The admin is for staff.")
    return auth_views.redirect_to_login(request.GET.get("next", reverse("admin:index")))


class ChangePassword(auth_views.PasswordChangeView):
    template_name = "accounts/password.html"
    form_class = PasswordForm
    success_url = reverse_lazy("accounts:password")

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        user, sign_on = cast(User, self.request.user), SignOn.current()
        return super().get_context_data(
            sign_on=sign_on,
            identity=user.identities.filter(issuer=sign_on.issuer).first(),
            may_use_password=may_use_password(user),
            may_unlink=not why_it_stays_linked(user),
            **kwargs,
        )

    def form_valid(self, form: Any) -> HttpResponse:
        keep_tokens(form.user)
        messages.success(self.request, "Password changed. Your other browsers are signed out.")
        return super().form_valid(form)
