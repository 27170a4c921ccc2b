from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from discussions import services
from discussions.access import Permission
from discussions.forms import ResumeForm, RetryForm
from discussions.models import Discussion
from discussions.views.access import action, go_to, person


@action(Permission.INTERJECT)
def interject(request: HttpRequest, discussion: Discussion) -> None:
    services.interject(discussion, person(request), request.POST.get("text", ""))


@action(Permission.STEER)
def stop(request: HttpRequest, discussion: Discussion) -> None:
    services.stop(discussion)


@action(Permission.STEER)
def wrap_up(request: HttpRequest, discussion: Discussion) -> None:
    services.wrap_up(discussion)


@action(Permission.STEER)
def resume(request: HttpRequest, discussion: Discussion) -> None:
    services.resume(discussion, **ResumeForm(request.POST).checked())


@action(Permission.STEER)
def retry(request: HttpRequest, discussion: Discussion, turn_id: int) -> None:
    services.retry(discussion, turn_id, **RetryForm(request.POST).checked())


@action(Permission.RENAME)
def rename(request: HttpRequest, discussion: Discussion) -> None:
    services.rename(discussion, request.POST.get("title", ""))


@action(Permission.DELETE)
def delete(request: HttpRequest, discussion: Discussion) -> HttpResponse:
    services.delete(discussion)
    messages.success(request, f"Deleted “{discussion}”.")
    return go_to(request, reverse("discussions:new"))


@action(Permission.DRAW)
def infographic_create(request: HttpRequest, discussion: Discussion) -> None:
    # A command that only reverses a URL must not pay for importing the job engine.
    from discussions.engine.jobs import order_infographics

    order_infographics(discussion)
    services.announce(discussion)


@action(Permission.DRAW)
def infographic_delete(request: HttpRequest, discussion: Discussion, infographic_id: int) -> None:
    discussion.infographics.filter(pk=infographic_id).delete()
    services.announce(discussion)
