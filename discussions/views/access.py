"""What every view of one discussion begins and ends with."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from councillib.errors import CouncilError
from councillib.views import PageRequest, person
from discussions import access
from discussions.access import Permission
from discussions.errors import ForbiddenError, NotFoundError
from discussions.forms import DiscussionForm, FollowUpForm
from discussions.models import Discussion

View = Callable[..., HttpResponse]


def find(request: HttpRequest, pk: str, need: Permission = Permission.READ) -> Discussion:
    try:
        return access.find(request.user, pk, need)
    except (NotFoundError, ForbiddenError):
        raise Http404 from None


def sent_form(request: HttpRequest) -> DiscussionForm:
    """Reads the start page's form or a follow-up's, which both ask for estimates and panels."""
    if pk := request.POST.get("follows"):
        return FollowUpForm(find(request, pk, Permission.FOLLOW_UP), person(request), request.POST)
    return DiscussionForm(request.POST)


def go_to(request: PageRequest, address: str) -> HttpResponse:
    """Redirects to the address, or to the form's `next`, if that is on this site."""
    wanted = request.POST.get("next") or request.GET.get("next", "")
    if wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, None):
        address = wanted
    return HttpResponseClientRedirect(address) if request.htmx else redirect(address)


def action(need: Permission) -> Callable[[Callable[..., HttpResponse | None]], View]:
    """Wraps a POST that changes a discussion. Its open page learns the result from the socket."""

    def decorate(act: Callable[..., HttpResponse | None]) -> View:
        @wraps(act)
        def view(request: PageRequest, pk: str, **kwargs: Any) -> HttpResponse:
            discussion = find(request, pk, need)
            stays = request.htmx and "next" not in request.POST
            try:
                if response := act(request, discussion, **kwargs):
                    return response
            except CouncilError as error:
                if stays:
                    return render(request, "discussions/problem.html", {"problem": error})
                messages.error(request, str(error))
            if stays:
                return HttpResponse(headers={"HX-Trigger": "council:done"})
            return go_to(request, discussion.get_absolute_url())

        return require_POST(view)

    return decorate
