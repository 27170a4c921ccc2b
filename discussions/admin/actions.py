"""What the admin's buttons do. Superusers may do anything, other staff what they may elsewhere."""

from collections.abc import Callable, Mapping
from typing import Any, cast

from django.contrib import messages
from django.contrib.auth.models import User
from django.core.exceptions import BadRequest, PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from councillib.errors import CouncilError
from discussions import access, services
from discussions.access import Permission
from discussions.actions import ENDED
from discussions.admin.forms import SteeringForm
from discussions.errors import ForbiddenError, NotFoundError, WrongStateError
from discussions.models import Discussion

# Takes the cleaned `SteeringForm`, and says what it did.
Act = Callable[[Discussion, Mapping[str, Any]], str]


def person(request: HttpRequest) -> User:
    """Returns the member of staff, since the admin has turned everyone else away."""
    return cast(User, request.user)


def may(request: HttpRequest, permission: Permission, discussion: Discussion) -> bool:
    return access.may(request.user, permission, discussion, admin=True)


def find(request: HttpRequest, pk: str, permission: Permission = Permission.READ) -> Discussion:
    # A page that is sent twice must not reach whichever is the latest by then.
    if pk == "last":
        raise Http404
    try:
        return access.find(request.user, pk, permission, admin=True)
    except NotFoundError:
        raise Http404 from None
    except ForbiddenError:
        raise PermissionDenied from None


def stop(discussion: Discussion, given: Mapping[str, Any]) -> str:
    if not services.stop(discussion):
        raise WrongStateError(ENDED)
    return "Asked it to stop."


def wrap_up(discussion: Discussion, given: Mapping[str, Any]) -> str:
    services.wrap_up(discussion)
    return "Wrapping it up."


def resume(discussion: Discussion, given: Mapping[str, Any]) -> str:
    if not services.resume(discussion, cost_cap=given.get("cost_cap")):
        raise WrongStateError("This discussion is already running.")
    return "Resumed it."


def retry(discussion: Discussion, given: Mapping[str, Any]) -> str:
    services.retry(discussion, given["turn"] or 0, given["backend"], given["model"])
    return "Retrying the turn."


def skip(discussion: Discussion, given: Mapping[str, Any]) -> str:
    services.skip(discussion, given["turn"] or 0)
    return "Going on without that councilor."


ACTS: dict[str, Act] = {
    "stop": stop,
    "wrap-up": wrap_up,
    "resume": resume,
    "retry": retry,
    "skip": skip,
}


def act_on_selected(request: HttpRequest, discussion: Discussion, act: Act) -> None:
    try:
        if not may(request, Permission.STEER, discussion):
            raise ForbiddenError("Only its owner or a superuser can do that.")
        messages.success(request, f"“{discussion}”: {act(discussion, {})}")
    except CouncilError as error:
        messages.error(request, f"“{discussion}”: {error}")


@require_POST
def press(request: HttpRequest, pk: str) -> HttpResponse:
    """Does what a button above the transcript asks. A refusal leaves the page as it was typed."""
    discussion = find(request, pk, Permission.STEER)
    if not (act := ACTS.get(request.POST.get("act", ""))):
        raise BadRequest
    try:
        messages.success(request, act(discussion, SteeringForm(request.POST).checked()))
    except CouncilError as error:
        return render(request, "refused.html", {"reason": error}, status=400)
    return redirect("admin:discussions_discussion_change", discussion.pk)
