"""The team's section of a discussion's page, and the page for someone who has yet to answer."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from councillib import names
from councillib.views import person
from decisions import export, people, polls, record_pages, shape
from decisions.comments import LONGEST_COMMENT
from decisions.forms import InvitationForm
from discussions import access, threads
from discussions.formats.values import Kind, TurnStatus
from discussions.live.scene import SOURCES_SHOWN
from discussions.models import Access, Discussion
from discussions.start.options import LONGEST_CHOICE

THREADS_SHOWN = 50
LIMITS = {"reason": polls.LONGEST_REASON, "option": LONGEST_CHOICE, "comment": LONGEST_COMMENT}


def section(request: HttpRequest, discussion: Discussion) -> SafeString:
    return render_to_string("decisions/team.html", section_context(request, discussion), request)


def section_context(request: HttpRequest, discussion: Discussion) -> dict[str, Any]:
    user = person(request)
    level, poll = access.level_of(user, discussion), export.poll_for(discussion, user, blind=False)
    talk = _threads(export.comments_of(discussion))
    hidden = 0 if "all-comments" in request.GET else max(0, len(talk) - THREADS_SHOWN)
    return {
        **_poll_context(user, discussion, poll),
        "groups": export.by_option(poll["stances"]) if poll else [],
        "record": record_pages.card(discussion),
        "council_options": [] if poll else polls.options_of(discussion, None),
        "threads": talk[hidden:],
        "earlier_threads": hidden,
        "may_comment": level >= Access.COMMENT,
        "may_reconvene": level >= Access.TAKE_PART,
    }


def blind_page(request: HttpRequest, discussion: Discussion) -> HttpResponse:
    user = person(request)
    sources = threads.attachments(discussion, user)
    context = {
        **_poll_context(user, discussion, export.poll_for(discussion, user, blind=True)),
        "asker": people.name_of(discussion.owner),
        "sources": sources[:SOURCES_SHOWN],
        "source_count": sources.count(),
        "is_framing": is_framing(discussion),
    }
    return render(request, "decisions/blind.html", context)


def is_framing(discussion: Discussion) -> bool:
    """Says whether the options that people will choose between are still to come."""
    poll = polls.poll_of(discussion)
    if (poll and poll.options) or not (discussion.is_active and discussion.format.recommends):
        return False
    return not discussion.turns.filter(kind=Kind.SPEECH).exclude(status=TurnStatus.STOPPED).exists()


def invitation(request: HttpRequest) -> Callable[[Discussion], object] | None:
    user, form = person(request), InvitationForm(request.POST, prefix="team")
    if not (asked := names.find_all(form.asked(user))):
        return None
    anonymous = form.checked()["anonymous"]
    polls.check_invitation(user, asked, (), anonymous=anonymous)
    return partial(polls.invite, named=asked, anonymous=anonymous)


def _poll_context(user: User, discussion: Discussion, poll: shape.Poll | None) -> dict[str, Any]:
    is_owner = discussion.owner_id == user.pk
    invited = poll["people"] if poll else []
    is_asked = any(each["user"] == user.username for each in invited)
    return {
        "discussion": discussion,
        "is_owner": is_owner,
        "poll": poll,
        "own": next((each for each in poll["stances"] if each["yours"]), None) if poll else None,
        "is_asked": is_asked,
        "may_answer": poll and not poll["settled"] and (is_asked or is_owner),
        "waiting": [each["name"] for each in invited if each["state"] == "waiting"],
        "declined": [each["name"] for each in invited if each["state"] == "declined"],
        "fewest_anonymous": polls.FEWEST_ANONYMOUS,
        "longest": LIMITS,
    }


def _threads(comments: list[shape.Comment]) -> list[list[shape.Comment]]:
    talk: dict[int, list[shape.Comment]] = {}
    for each in comments:
        talk.setdefault(each["replyTo"] or each["id"], []).append(each)
    return list(talk.values())
