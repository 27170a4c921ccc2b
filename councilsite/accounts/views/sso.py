"""The way to the provider and back, to sign in or to link an account."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING

from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_GET, require_POST

from audit.log import record_failure
from councillib.owner import site_owner
from councillib.views import SignedInRequest, absolute_url, page_for
from councilsite.accounts import backends
from councilsite.accounts.sso import identities, sessions
from councilsite.accounts.sso.errors import ProviderError, RefusedError
from councilsite.accounts.sso.forms import LinkForm
from councilsite.accounts.sso.models import SignOn

if TYPE_CHECKING:
    from councilsite.accounts.sso.protocol import Provider

# A path is kept in the session until the browser returns, and anyone can start one.
LONGEST_NEXT = 2000


def _explaining(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    @never_cache
    @wraps(view)
    def explained(request: HttpRequest) -> HttpResponse:
        try:
            return view(request)
        except (RefusedError, ProviderError) as error:
            is_fault = isinstance(error, ProviderError)
            context = {"error": error, "is_fault": is_fault}
            # Not 502, which forms.js takes for a proxy's word that Council did not answer.
            status = 503 if is_fault else 403
            return render(request, "accounts/sso_failed.html", context, status=status)

    return explained


@login_not_required
@require_GET
@_explaining
def start(request: HttpRequest) -> HttpResponse:
    """A link and not a form, since the content policy lets no form lead to another site."""
    onward = request.GET.get("next", "")
    is_ours = onward.startswith("/") and url_has_allowed_host_and_scheme(onward, None)
    onward = onward if is_ours and len(onward) <= LONGEST_NEXT else "/"
    if request.user.is_authenticated:
        return HttpResponseRedirect(onward)
    address = _provider(request).begin({"next": onward})
    sessions.keep_briefly(request)
    return HttpResponseRedirect(address)


@login_not_required
@require_GET
@_explaining
def callback(request: HttpRequest) -> HttpResponse:
    provider = _provider(request)
    try:
        errand = provider.resume()
    except RefusedError:
        if isinstance(request.user, User) and _is_linked(request.user, provider):
            # Back, or a second tab, after it had worked.
            return redirect("/")
        raise
    if "link" in errand:
        return _finish_link(request, provider, errand["link"])
    claims = provider.claims()
    try:
        user, is_new = identities.admit(provider.sign_on, claims)
    except RefusedError as error:
        record_failure(f"single sign-on {claims.known_as}", str(error))
        raise
    login(request, user, backend=backends.PATH)
    if is_new:
        messages.success(request, f"Welcome. You have a new account here, called {user}.")
    return HttpResponseRedirect(errand["next"])


@sensitive_post_parameters()
@page_for("is_active")
@_explaining
def link(request: SignedInRequest) -> HttpResponse:
    provider = _provider(request)
    if _is_linked(request.user, provider):
        return redirect("accounts:password")
    form = LinkForm(request.user, request.POST if request.method == "POST" else None)
    context = {"form": form, "sign_on": provider.sign_on}
    if not form.is_valid():
        return render(request, "accounts/sso_link.html", context)
    address = provider.begin({"link": request.user.pk})
    response = render(request, "accounts/sso_leaving.html", context | {"address": address})
    # Without script, the content policy would stop a redirect that follows a form.
    response["Refresh"] = f"0; url={address}"
    return response


@require_POST
@page_for("is_active")
def unlink(request: SignedInRequest) -> HttpResponse:
    user = request.user
    if reason := identities.why_it_stays_linked(user):
        return render(request, "refused.html", {"reason": reason}, status=400)
    identities.unlink(user.identities.all())
    messages.success(request, "Your account is unlinked. Sign in with your password from now on.")
    return redirect("accounts:password")


def _finish_link(request: HttpRequest, provider: "Provider", begun_by: int) -> HttpResponse:
    if not (isinstance(request.user, User) and request.user.pk == begun_by):
        raise RefusedError("You are no longer signed in to the account that you were linking.")
    claims = provider.claims()
    identities.link(request.user, provider.sign_on, claims)
    messages.success(request, f"Your account is linked to {claims.known_as}.")
    return redirect("accounts:password")


def _is_linked(user: User, provider: "Provider") -> bool:
    return user.identities.filter(issuer=provider.sign_on.issuer).exists()


def _provider(request: HttpRequest) -> "Provider":
    from councilsite.accounts.sso.protocol import Provider

    sign_on = SignOn.current()
    if not sign_on.issuer:
        raise RefusedError("This site does not use single sign-on. Sign in with a password.")
    if site_owner() is None:
        raise RefusedError("This site has no owner yet. Open its set-up link first.")
    return Provider(request, sign_on, absolute_url(request, reverse("accounts:sso_callback")))
