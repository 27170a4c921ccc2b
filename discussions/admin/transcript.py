"""One discussion in the admin, and its downloads."""

from typing import Any

from django.contrib import admin
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.template.response import TemplateResponse
from django.urls import reverse

from councillib.views import person
from discussions import access, replies, threads
from discussions.access import Permission
from discussions.actions import Action, Actions
from discussions.admin.actions import find, may
from discussions.exports.downloads import as_download, as_picture
from discussions.exports.html import report_context
from discussions.formats.values import TurnStatus
from discussions.models import AdminReading, Discussion
from discussions.start.reply_form import ReplyForm
from discussions.transcript import outline, phrases, recipient_phrases
from discussions.transcript.document import document


def page(request: HttpRequest, pk: str) -> HttpResponse:
    discussion = find(request, pk)
    reader = _reader(request, discussion, AdminReading.What.TRANSCRIPT)
    whole = document(discussion, reader, images=False, on_behalf=reader != request.user)
    context = {
        **admin.site.each_context(request),
        **report_context(discussion, reader, whole),
        "opts": Discussion._meta,
        "title": str(discussion),
        "discussion": discussion,
        "is_a_change": any(source["kind"] == "change" for source in whole["sources"]),
        "is_shared": access.may(request.user, Permission.READ, discussion),
        **recipient_phrases.page_context(discussion, reader),
        **_buttons(request, discussion),
        "pictures": [
            reverse("admin:discussions_discussion_infographic", args=[pk, each["id"]])
            for each in outline.drawn(whole)
        ],
    }
    return TemplateResponse(request, "admin/discussions/transcript.html", context)


def export(request: HttpRequest, pk: str, format: str) -> HttpResponse:
    discussion = find(request, pk)
    reader = _reader(request, discussion, AdminReading.What.EXPORT)
    return as_download(discussion, reader, format, on_behalf=reader != request.user)


def infographic(request: HttpRequest, pk: str, infographic_id: int) -> HttpResponse:
    discussion = find(request, pk)
    row = get_object_or_404(discussion.infographics, pk=infographic_id, status=TurnStatus.COMPLETE)
    access.record_reading(person(request), discussion, AdminReading.What.PICTURE)
    return as_picture(bytes(row.image), row.media_type, "infographic")


def _reader(request: HttpRequest, discussion: Discussion, what: AdminReading.What) -> User | None:
    """Returns whose view to show. A superuser gets the owner's, and the owner is told."""
    user = person(request)
    if not user.is_superuser:
        return user
    access.record_reading(user, discussion, what, threads.ancestors(discussion, discussion.owner))
    return discussion.owner


def _buttons(request: HttpRequest, discussion: Discussion) -> dict[str, Any]:
    turns = list(discussion.turns.defer("text"))
    actions = Actions.of(discussion)
    offered = {
        "may_follow_up": actions.allows(Action.FOLLOW_UP)
        and access.may(request.user, Permission.FOLLOW_UP, discussion),
        "may_delete": may(request, Permission.DELETE, discussion),
    }
    if not may(request, Permission.STEER, discussion):
        return offered
    return offered | {
        "allowed": actions.allowed,
        "reply_form": actions.allows(Action.ANSWER)
        and ReplyForm(replies.frame_of(discussion), discussion.reply),
        "failed": [(t, phrases.step_name(t)) for t in turns if actions.allows(Action.RETRY, t)],
        "speaking": [turn for turn in turns if actions.allows(Action.SKIP, turn)],
    }
