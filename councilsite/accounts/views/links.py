"""The pages that one-time links open."""

from typing import Any

from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from councilsite.accounts import backends, links
from councilsite.accounts.digests import digest
from councilsite.accounts.forms import NewAccountForm, ResetForm
from councilsite.accounts.lockout import unlock
from councilsite.accounts.models import Link
from councilsite.accounts.passwords import TURNED_OFF, may_use_password

# In the session of whoever signed in by a link: that link's id.
USED_LINK = "used_link"


@login_not_required
@never_cache
@sensitive_post_parameters()
def open_link(request: HttpRequest, purpose: Link.Purpose) -> HttpResponse:
    # Each link has an address and a cookie of its own, so that several can be open at once.
    number, token = request.GET.get("link"), request.GET.get("token")
    secret = request.COOKIES.get(f"council_link_{number}", "") if token is None else token
    link = links.unexpired(purpose).filter(digest=digest(secret)).first()
    if link is None and number and request.session.get(USED_LINK) == number:
        return _onward(purpose)
    if link is None or not links.usable(link):
        return _dead_link(request, purpose)
    if token and request.method != "POST":
        return _without_token(request, link, token)
    if not may_use_password(link.user):
        return _dead_link(request, purpose, TURNED_OFF)

    form = _form(link, request.POST if request.method == "POST" else None)
    if not form.is_valid():
        return render(request, f"accounts/{purpose}.html", {"form": form, "link": link})
    # Hashing the password is slow, so it comes before the transaction.
    user = form.save(commit=False)
    if not _save(user, link):
        return _dead_link(request, purpose)
    unlock(user.username)
    login(request, user, backend=backends.PATH)
    request.session[USED_LINK] = str(link.pk)
    return _onward(purpose)


def _without_token(request: HttpRequest, link: Link, token: str) -> HttpResponse:
    """Move the token out of the address bar before any page can pass it on as a referrer."""
    response = redirect(f"{request.path}?link={link.pk}")
    response.set_cookie(
        f"council_link_{link.pk}",
        token,
        path=request.path,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )
    return response


def _form(link: Link, data: Any) -> NewAccountForm | ResetForm:
    if link.user:
        return ResetForm(link.user, data)
    is_owner = link.purpose == Link.Purpose.SETUP
    account = User(is_superuser=is_owner, is_staff=is_owner or link.makes_staff)
    return NewAccountForm(data, instance=account)


@transaction.atomic
def _save(user: User, link: Link) -> bool:
    if not links.spend(link):
        return False
    user.save(update_fields=["password"] if link.user else None)
    return True


def _onward(purpose: Link.Purpose) -> HttpResponse:
    return redirect("settings_app:welcome" if purpose == Link.Purpose.SETUP else "/")


def _dead_link(request: HttpRequest, purpose: Link.Purpose, reason: str = "") -> HttpResponse:
    context = {"purpose": purpose, "reason": reason}
    return render(request, "accounts/dead_link.html", context, status=404)
