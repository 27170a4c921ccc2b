"""The page on which staff invite people and look after their accounts."""

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from councillib.owner import site_owner
from councillib.views import absolute_url
from councilsite.accounts import links, lockout
from councilsite.accounts.access import may_invite, may_manage
from councilsite.accounts.forms import InvitationForm
from councilsite.accounts.models import Link
from councilsite.accounts.passwords import TURNED_OFF, may_use_password
from councilsite.accounts.sso import identities
from councilsite.accounts.sso.models import SignOn
from councilsite.accounts.views.tokens import revoke


@never_cache
def people(request: HttpRequest) -> HttpResponse:
    actor = _staff(request)
    form = InvitationForm(request.POST if request.method == "POST" else None)
    if not may_invite(actor, as_staff=True):
        del form.fields["makes_staff"]
    if form.is_valid():
        _require_passwords()
        path = links.invitation_path(actor, **form.cleaned_data)
        return _show_link(request, path, note=form.cleaned_data["note"])
    invitations = links.unexpired(Link.Purpose.INVITATION).order_by("-pk")
    everyone = User.objects.order_by("-is_active", "-is_superuser", "-is_staff", "username")
    everyone = everyone.prefetch_related("api_tokens", "identities")
    context = {
        "form": form,
        "invitations": list(filter(links.usable, invitations)),
        "people": [(person, may_manage(actor, person)) for person in everyone],
        "locked": lockout.locked_usernames(),
        "owner": site_owner(),
        "sign_on": SignOn.current(),
    }
    return render(request, "accounts/people.html", context)


@require_POST
def revoke_invitation(request: HttpRequest, pk: int) -> HttpResponse:
    _staff(request)
    deleted, _ = Link.objects.filter(purpose=Link.Purpose.INVITATION, pk=pk).delete()
    if not deleted:
        messages.warning(request, "That invitation had already been used or revoked.")
        return redirect("accounts:people")
    return _done(request, "The invitation is revoked.")


@require_POST
@never_cache
def make_reset_link(request: HttpRequest, pk: int) -> HttpResponse:
    person = _managed(request, pk)
    _require_passwords()
    if not person.is_active:
        messages.error(request, f"{person} is deactivated, so no link was made. Reactivate them.")
        return redirect("accounts:people")
    return _show_link(request, links.reset_path(_staff(request), person), person=person)


@require_POST
def revoke_token(request: HttpRequest, pk: int, token: int) -> HttpResponse:
    revoke(request, _managed(request, pk), token)
    return redirect("accounts:people")


@require_POST
def unlock(request: HttpRequest, pk: int) -> HttpResponse:
    person = _managed(request, pk)
    lockout.unlock(person.username)
    return _done(request, f"{person} can try to sign in again.")


@require_POST
def unlink(request: HttpRequest, pk: int) -> HttpResponse:
    person = _managed(request, pk)
    identities.unlink(person.identities.all())
    return _done(request, f"{person} is unlinked from single sign-on.")


@require_POST
def set_active(request: HttpRequest, pk: int, active: bool) -> HttpResponse:
    person = _managed(request, pk)
    person.is_active = active
    person.save(update_fields=["is_active"])
    outcome = "can sign in again" if active else "is signed out, with no tokens or links left"
    return _done(request, f"{person} {outcome}.")


@require_POST
def set_staff(request: HttpRequest, pk: int, staff: bool) -> HttpResponse:
    person = _managed(request, pk)
    if not may_invite(_staff(request), as_staff=True):
        raise PermissionDenied("Only the owner and other superusers choose staff.")
    person.is_staff = staff
    person.is_superuser &= staff
    person.save(update_fields=["is_staff", "is_superuser"])
    return _done(request, f"{person} is now {'staff' if staff else 'a member'}.")


def _staff(request: HttpRequest) -> User:
    if not (isinstance(request.user, User) and request.user.is_staff):
        raise PermissionDenied("Only staff manage people.")
    return request.user


def _require_passwords() -> None:
    if not may_use_password(None):
        raise PermissionDenied(TURNED_OFF)


def _managed(request: HttpRequest, pk: int) -> User:
    actor = _staff(request)
    person = get_object_or_404(User, pk=pk)
    if not may_manage(actor, person):
        raise PermissionDenied("You cannot manage that account. Ask the site’s owner.")
    return person


def _show_link(request: HttpRequest, path: str, **context: object) -> HttpResponse:
    context |= {"secret": absolute_url(request, path), "has_address": bool(settings.COUNCIL_URL)}
    return render(request, "accounts/new_link.html", context)


def _done(request: HttpRequest, message: str) -> HttpResponse:
    messages.success(request, message)
    return redirect("accounts:people")
