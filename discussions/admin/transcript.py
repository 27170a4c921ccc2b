"""One discussion in the admin, and its downloads."""

from django.contrib import admin
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.template.response import TemplateResponse
from django.urls import reverse

from discussions.admin.actions import allowed, controls, find
from discussions.engine import leases
from discussions.exports.downloads import as_download, as_picture
from discussions.exports.html import report_context
from discussions.formats.values import TurnStatus
from discussions.models import Access, Discussion
from discussions.transcript import outline, phrases
from discussions.transcript.document import document
from discussions.views.access import person


def page(request: HttpRequest, pk: str) -> HttpResponse:
    leases.settle_abandoned()
    discussion = find(request, pk)
    reader = _reader(request, discussion)
    whole = document(discussion, reader, images=False)
    context = {
        **admin.site.each_context(request),
        **report_context(discussion, reader, whole),
        "opts": Discussion._meta,
        "title": str(discussion),
        "discussion": discussion,
        "may_act": controls(request, discussion),
        "may_follow_up": allowed(request, Access.TAKE_PART).filter(pk=pk).exists(),
        "in_portal": Discussion.objects.visible_to(request.user).filter(pk=pk).exists(),
        "failed": [
            (turn["id"], phrases.step_name(turn))
            for turn in (*whole["turns"], *whole["proceedings"])
            if turn["status"] == TurnStatus.FAILED
        ],
        "pictures": [
            reverse("admin:discussions_discussion_infographic", args=[pk, each["id"]])
            for each in outline.drawn(whole)
        ],
    }
    return TemplateResponse(request, "admin/discussions/transcript.html", context)


def export(request: HttpRequest, pk: str, format: str) -> HttpResponse:
    discussion = find(request, pk)
    return as_download(discussion, _reader(request, discussion), format)


def infographic(request: HttpRequest, pk: str, infographic_id: int) -> HttpResponse:
    drawn = find(request, pk).infographics.filter(status=TurnStatus.COMPLETE)
    row = get_object_or_404(drawn, pk=infographic_id)
    return as_picture(bytes(row.image), row.media_type, "infographic")


def _reader(request: HttpRequest, discussion: Discussion) -> User | None:
    """A superuser sees a thread as its owner does."""
    return discussion.owner if person(request).is_superuser else person(request)
