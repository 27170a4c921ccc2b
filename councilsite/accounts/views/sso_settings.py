"""The page on which superusers choose the provider, and staff choose who may join."""

from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.debug import sensitive_post_parameters

from councillib.owner import site_owner
from councillib.views import SignedInRequest, absolute_url, page_for
from councilsite.accounts.sso.forms import SignOnForm
from councilsite.accounts.sso.identities import not_linked
from councilsite.accounts.sso.models import SignOn


@sensitive_post_parameters()
@page_for("is_staff")
def sso_settings(request: SignedInRequest) -> HttpResponse:
    data = request.POST if request.method == "POST" else None
    form = SignOnForm(data, instance=SignOn.stored(), for_superuser=request.user.is_superuser)
    if form.is_valid():
        form.store()
        messages.success(request, "Single sign-on is saved.")
        return redirect("accounts:sso_settings")
    sign_on, owner = SignOn.current(), site_owner()
    waiting = list(not_linked(sign_on.issuer).order_by("username")) if sign_on.issuer else []
    context = {
        "form": form,
        "sign_on": sign_on,
        "callback": absolute_url(request, reverse("accounts:sso_callback")),
        "has_address": bool(settings.COUNCIL_URL),
        "may_link": request.user in waiting,
        "not_linked": [person for person in waiting if person != owner],
    }
    return render(request, "accounts/sso_settings.html", context)
