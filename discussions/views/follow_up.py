"""The page for a follow-up: the start page's form, with what it inherits beside it."""

from collections.abc import Sequence
from functools import partial

from django.http import HttpResponse
from django.views.decorators.http import require_http_methods

from councillib.errors import CouncilError
from councillib.views import PageRequest, person
from discussions import sharing, threads
from discussions.access import Permission
from discussions.actions import Action, Actions
from discussions.forms import FollowUpForm
from discussions.live.scene import SOURCES_SHOWN
from discussions.models import Discussion
from discussions.start.notes import Note
from discussions.start.respondents import respondents
from discussions.views import start
from discussions.views.access import find


@require_http_methods(["GET", "HEAD", "POST"])
def follow_up(request: PageRequest, pk: str) -> HttpResponse:
    parent = find(request, pk, Permission.FOLLOW_UP)
    if request.method != "POST":
        return page(request, parent)
    form = FollowUpForm(parent, person(request), request.POST)
    return start.submit(request, form, partial(_render, request, form))


def page(
    request: PageRequest,
    parent: Discussion,
    topic: str = "",
    notes: Sequence[Note] = (),
    *,
    heading: str = "",
    problem: CouncilError | None = None,
) -> HttpResponse:
    """Shows the form, perhaps with a question begun and notes ticked."""
    initial = {"topic": topic, "ask": request.GET.get("ask", "")}
    form = FollowUpForm(parent, person(request), initial=initial)
    if waiting := Actions.of(parent).why_not(Action.FOLLOW_UP):
        problem = problem or CouncilError(waiting)
    return _render(request, form, problem, notes, heading)


def _render(
    request: PageRequest,
    form: FollowUpForm,
    problem: CouncilError | None,
    notes: Sequence[Note] = (),
    heading: str = "",
) -> HttpResponse:
    user, parent = person(request), form.parent
    sources, members = threads.attachments(parent, user), respondents(parent, user)
    asked = form["ask"].value()
    if asked and asked not in members:
        # The page links to the chair, even of a council that had none.
        asked = next(iter(members), "")
    context = {
        "parent": parent,
        "heading": heading,
        "notes": notes,
        "earlier_count": len(threads.ancestors(parent, user)),
        "sources": sources[:SOURCES_SHOWN],
        "source_count": sources.count(),
        "seats": threads.council(parent, user).seats.all(),
        "respondents": members,
        "asked": asked,
        "circle": sharing.circle_of(parent) if parent.owner == user else None,
    }
    return start.form_page(request, "discussions/follow_up.html", form, problem, context)
