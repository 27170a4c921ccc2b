"""What the forms in a discussion's team section, and on its blind page, do."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from django_htmx.http import HttpResponseClientRefresh, trigger_client_event

from councillib import names
from councillib.views import PageRequest, person
from decisions import comments, pages, polls
from decisions.forms import CommentForm, InvitationForm, ViewForm
from decisions.people import asked_phrase
from discussions import access
from discussions.access import Permission
from discussions.models import Discussion
from discussions.views.access import action, find, go_to


@require_safe
def news(request: PageRequest, pk: str) -> HttpResponse:
    """Returns the parts of the section that others can change, for an open page."""
    context = pages.section_context(request, find(request, pk))
    return render(request, "decisions/team_news.html", context)


@require_safe
def blind_news(request: PageRequest, pk: str) -> HttpResponse:
    """Has a blind page that waits for the options load again once there is something new."""
    discussion = find(request, pk, Permission.SEE_QUESTION)
    if access.is_blind(person(request), discussion) and pages.is_framing(discussion):
        return HttpResponse(status=204)
    return HttpResponseClientRefresh()


@action(Permission.POLL)
def invite(request: PageRequest, discussion: Discussion) -> HttpResponse:
    form = InvitationForm(request.POST)
    asked, given = names.find_all(form.asked(person(request))), form.checked()
    new = polls.invite(discussion, asked, given["options"], anonymous=given["anonymous"] or None)
    said = asked_phrase(len(new))
    return _shown_again(request, discussion, said)


@action(Permission.POLL)
def close(request: PageRequest, discussion: Discussion) -> HttpResponse:
    polls.close(discussion)
    return _shown_again(request, discussion, "The poll is closed, and everyone can see every view.")


@action(Permission.SEE_QUESTION)
def give_view(request: PageRequest, discussion: Discussion) -> HttpResponse:
    polls.give_view(discussion, person(request), **ViewForm(request.POST).checked())
    return _shown_again(request, discussion, "Your view is saved.")


@action(Permission.SEE_QUESTION)
def decline(request: PageRequest, discussion: Discussion) -> HttpResponse:
    polls.decline(discussion, person(request))
    return go_to(request, discussion.get_absolute_url())


@action(Permission.COMMENT)
def comment(request: PageRequest, discussion: Discussion) -> HttpResponse | None:
    posted = comments.post(discussion, person(request), **CommentForm(request.POST).checked())
    if not ((posted.unreached or posted.partly_reached) and request.htmx):
        return None
    response = render(request, "decisions/unreached.html", {"posted": posted})
    return trigger_client_event(response, "council:done")


@action(Permission.READ)
def delete_comment(request: PageRequest, discussion: Discussion, comment_id: int) -> None:
    comments.delete(discussion, person(request), comment_id)


def _shown_again(request: PageRequest, discussion: Discussion, message: str) -> HttpResponse:
    messages.success(request, message)
    return go_to(request, discussion.get_absolute_url())
