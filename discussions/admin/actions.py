"""What the admin's buttons do. Superusers may do anything, other staff what they may elsewhere."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from django.contrib import messages
from django.core.exceptions import BadRequest, PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from councillib.errors import CouncilError
from discussions import access, replies, services, threads
from discussions.access import Permission
from discussions.actions import ENDED, RUNNING
from discussions.admin.forms import SteeringForm
from discussions.errors import ForbiddenError, NotFoundError, WrongStateError
from discussions.models import Discussion
from discussions.start.estimate import estimate
from discussions.start.reply_form import ReplyForm
from settings_app.backends.catalog import Backends


class Done(NamedTuple):
    message: str
    level: int = messages.SUCCESS


# Takes what was sent, with the fields of `SteeringForm` cleaned, and says what it did.
Act = Callable[[Discussion, Mapping[str, Any]], Done]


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


def stop(discussion: Discussion, given: Mapping[str, Any]) -> Done:
    if not services.stop(discussion):
        raise WrongStateError(ENDED)
    return Done("Asked it to stop.")


def wrap_up(discussion: Discussion, given: Mapping[str, Any]) -> Done:
    services.wrap_up(discussion)
    return Done("Wrapping it up.")


def resume(discussion: Discussion, given: Mapping[str, Any]) -> Done:
    if not services.resume(discussion, cost_cap=given.get("cost_cap")):
        raise WrongStateError(RUNNING)
    return _queued(discussion, "Resumed it.")


def retry(discussion: Discussion, given: Mapping[str, Any]) -> Done:
    services.retry(discussion, given["turn"] or 0, given["backend"], given["model"])
    return _queued(discussion, "Retrying the turn.")


def skip(discussion: Discussion, given: Mapping[str, Any]) -> Done:
    services.skip(discussion, given["turn"] or 0)
    return Done("Going on without that councilor.")


def answer(discussion: Discussion, given: Mapping[str, Any]) -> Done:
    services.answer(discussion, *ReplyForm(replies.frame_of(discussion), {}, given).reply())
    return Done("Passed on the answers.")


def _queued(discussion: Discussion, message: str) -> Done:
    """Warns in place of the message if the cap looks too small for one call."""
    warnings = estimate(
        list(discussion.seats.select_related("character")),
        discussion.options,
        Backends(discussion.owner),
        topic=discussion.topic,
        source_bytes=threads.source_bytes(discussion, discussion.owner),
    ).warnings
    if warnings:
        return Done(" ".join(["It is likely to stop again at once.", *warnings]), messages.WARNING)
    return Done(message)


ACTS: dict[str, Act] = {
    "stop": stop,
    "wrap-up": wrap_up,
    "resume": resume,
    "retry": retry,
    "skip": skip,
    "answer": answer,
}


def act_on_selected(request: HttpRequest, discussion: Discussion, act: Act) -> None:
    try:
        if not may(request, Permission.STEER, discussion):
            raise ForbiddenError("Only its owner or a superuser can do that.")
        done = act(discussion, {})
        messages.add_message(request, done.level, f"“{discussion}”: {done.message}")
    except CouncilError as error:
        messages.error(request, f"“{discussion}”: {error}")


@require_POST
def press(request: HttpRequest, pk: str) -> HttpResponse:
    """Does what a button above the transcript asks. A refusal leaves the page as it was typed."""
    discussion = find(request, pk, Permission.STEER)
    if not (act := ACTS.get(request.POST.get("act", ""))):
        raise BadRequest
    try:
        done = act(discussion, request.POST.dict() | SteeringForm(request.POST).checked())
    except CouncilError as error:
        return render(request, "refused.html", {"reason": error}, status=400)
    messages.add_message(request, done.level, done.message)
    return redirect("admin:discussions_discussion_change", discussion.pk)
