from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from audit import log
from councillib.errors import CouncilError
from councillib.views import PageRequest, person
from discussions import privacy, replies, services
from discussions.access import Permission
from discussions.actions import Action, Actions
from discussions.changing import announce
from discussions.errors import TooLateError
from discussions.forms import ResumeForm, RetryForm
from discussions.models import Discussion
from discussions.start import voices
from discussions.start.reply_form import ReplyForm
from discussions.views import follow_up
from discussions.views.access import action, find, go_to


@action(Permission.INTERJECT)
def interject(request: PageRequest, discussion: Discussion) -> HttpResponse | None:
    text = request.POST.get("text", "")
    try:
        services.interject(discussion, person(request), text)
    except TooLateError as error:
        if request.htmx:
            raise
        # Without a script, the page that held the words is gone.
        return follow_up.page(request, discussion, text, problem=error)
    return None


@action(Permission.STEER)
def answer(request: PageRequest, discussion: Discussion) -> None:
    form = ReplyForm(replies.frame_of(discussion), {}, request.POST)
    services.answer(discussion, *form.reply(), done="typing" not in request.POST)


@action(Permission.STEER)
def stop(request: PageRequest, discussion: Discussion) -> None:
    services.stop(discussion)


@action(Permission.STEER)
def wrap_up(request: PageRequest, discussion: Discussion) -> None:
    services.wrap_up(discussion)


@action(Permission.STEER)
def resume(request: PageRequest, discussion: Discussion) -> None:
    services.resume(discussion, **ResumeForm(request.POST).checked())


@action(Permission.STEER)
def retry(request: PageRequest, discussion: Discussion, turn_id: int) -> None:
    services.retry(discussion, turn_id, **RetryForm(request.POST).checked())


@require_safe
def retry_form(request: PageRequest, pk: str, turn_id: int) -> HttpResponse:
    """Shows the inside of the dialog that retries a turn on another model."""
    discussion = find(request, pk, Permission.STEER)
    turn = get_object_or_404(discussion.turns, pk=turn_id)
    form = RetryForm(initial={"backend": turn.backend}, auto_id="retry-%s")
    try:
        backends = privacy.backends_for(discussion)
        kept_on = voices.within_bounds(discussion.options, backends).backend
        form.offer(backends, kept_on)
    except CouncilError as error:
        return render(request, "discussions/problem.html", {"problem": error})
    context = {"discussion": discussion, "turn": turn, "form": form, "kept_on": kept_on}
    return render(request, "discussions/retry.html", context)


@action(Permission.STEER)
def skip(request: PageRequest, discussion: Discussion, turn_id: int) -> None:
    services.skip(discussion, turn_id)


@action(Permission.RENAME)
def rename(request: PageRequest, discussion: Discussion) -> None:
    services.rename(discussion, request.POST.get("title", ""))


@action(Permission.DELETE)
def delete(request: PageRequest, discussion: Discussion) -> HttpResponse:
    services.delete(discussion)
    messages.success(request, f"Deleted “{discussion}”.")
    return go_to(request, reverse("discussions:new"))


@action(Permission.DRAW)
def infographic_create(request: PageRequest, discussion: Discussion) -> None:
    # A command that only reverses a URL must not pay for importing the job engine.
    from discussions.engine.jobs import order_infographics

    Actions.of(discussion).check(Action.DRAW)
    order_infographics(discussion)


@action(Permission.DRAW)
def infographic_delete(request: PageRequest, discussion: Discussion, infographic_id: int) -> None:
    if discussion.infographics.filter(pk=infographic_id).delete()[0]:
        detail = f"Its infographic {infographic_id}"
        log.record(None, log.Action.DELETION, f"discussion {discussion.pk}", detail)
    announce(discussion)
