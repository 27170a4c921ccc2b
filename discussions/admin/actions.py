"""Who may do what in the admin: superusers anything, other staff what they may in the portal."""

from collections.abc import Callable
from functools import partial

from django.contrib import messages
from django.core.exceptions import BadRequest, PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from councillib.errors import CouncilError
from councillib.text import printable
from discussions import services
from discussions.models import Access, Discussion
from discussions.views.access import person

ACTS: dict[str, tuple[Callable[[Discussion], None], str]] = {
    "stop": (services.stop, "Asked “{}” to stop."),
    "wrap-up": (services.wrap_up, "Wrapping up “{}”."),
    "resume": (services.resume, "Resumed “{}”."),
}


def allowed(request: HttpRequest, need: Access) -> QuerySet[Discussion]:
    user = person(request)
    rows = (
        Discussion.objects.all() if user.is_superuser else Discussion.objects.visible_to(user, need)
    )
    return rows.defer("imported")


def controls(request: HttpRequest, discussion: Discussion) -> bool:
    return person(request).is_superuser or discussion.owner_id == request.user.pk


def find(request: HttpRequest, pk: str, need: Access = Access.READ) -> Discussion:
    discussion = get_object_or_404(allowed(request, Access.READ).defer(None), pk=printable(pk))
    if not allowed(request, need).filter(pk=discussion.pk).exists():
        raise PermissionDenied
    return discussion


def act(
    request: HttpRequest, discussion: Discussion, service: Callable[[Discussion], None], done: str
) -> None:
    try:
        if not controls(request, discussion):
            raise CouncilError("Only its owner or a superuser can do that.")
        service(discussion)
        messages.success(request, done.format(discussion))
    except CouncilError as error:
        messages.error(request, f"“{discussion}”: {error}")


@require_POST
def press(request: HttpRequest, pk: str) -> HttpResponse:
    """A button above the transcript."""
    discussion = find(request, pk, Access.OWN)
    name, turn = request.POST.get("act", ""), request.POST.get("retry", "")
    if name in ACTS:
        act(request, discussion, *ACTS[name])
    elif turn.isdecimal() and len(turn) < 19:
        retry = partial(services.retry, turn_id=int(turn))
        act(request, discussion, retry, "Retrying a turn of “{}”.")
    else:
        raise BadRequest
    return redirect("admin:discussions_discussion_change", discussion.pk)
