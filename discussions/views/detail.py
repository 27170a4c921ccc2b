"""A discussion's page, and its downloads."""

import secrets
from collections import defaultdict

from django.db.models import OuterRef, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.http import content_disposition_header
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from discussions import access, threads
from discussions.exports import files
from discussions.exports.downloads import as_download
from discussions.formats.values import Kind, TurnStatus
from discussions.live.parts import parts_of
from discussions.live.scene import Scene
from discussions.models import Discussion, Turn
from discussions.views.access import find, person

# A longer question is folded, so that it does not push the answer off the screen.
LONG_TOPIC = 600
PICTURE_TYPES = ("image/png", "image/jpeg", "image/webp", "image/gif")


@require_safe
@cache_control(private=True, no_cache=True)
def detail(request: HttpRequest, pk: str) -> HttpResponse:
    discussion = find(request, pk)
    scene = Scene.of(discussion, known={})
    regions = defaultdict(list)
    for part in parts_of(scene):
        regions[part.region].append(part)
    thread = _thread(request, discussion)
    context = {
        "discussion": discussion,
        "scene": scene,
        "stand_ins": [seat for seat in scene.seats.values() if seat.stands_in_for],
        "regions": dict(regions),
        "access": access.level_of(request.user, discussion).name.lower(),
        "earlier": [each for each in thread if each.created_at < discussion.created_at],
        "later": [each for each in thread if each.created_at >= discussion.created_at],
        "inherited": threads.attachments(discussion, person(request)).exclude(
            discussion=discussion
        ),
        "long_topic": len(discussion.topic) > LONG_TOPIC or discussion.topic.count("\n") > 8,
        "request_key": secrets.token_hex(12),
    }
    return render(request, "discussions/detail.html", context)


@require_safe
def download(request: HttpRequest, pk: str, format: str) -> HttpResponse:
    return as_download(find(request, pk), person(request), format)


@require_safe
def infographic(request: HttpRequest, pk: str, infographic_id: int) -> HttpResponse:
    discussion = find(request, pk)
    row = get_object_or_404(discussion.infographics, pk=infographic_id, status=TurnStatus.COMPLETE)
    name = f"{files.file_stem(discussion)}-infographic"
    return picture(bytes(row.image), row.media_type, name)


def picture(data: bytes, media_type: str, stem: str) -> HttpResponse:
    """A provider or an imported file named the type, so only the inert ones are believed."""
    media_type = media_type if media_type in PICTURE_TYPES else PICTURE_TYPES[0]
    name = f"{stem}.{media_type.removeprefix('image/')}"
    headers = {
        "Content-Disposition": content_disposition_header(False, name),
        "Cache-Control": "private, no-cache",
    }
    return HttpResponse(data, content_type=media_type, headers=headers)


def _thread(request: HttpRequest, discussion: Discussion) -> list[Discussion]:
    conclusions = Turn.objects.filter(
        discussion=OuterRef("pk"), kind=Kind.CONCLUSION, status=TurnStatus.COMPLETE
    )
    others = access.visible(request.user).filter(thread=discussion.thread)
    return list(
        others.exclude(pk=discussion.pk)
        .defer("imported")
        .annotate(conclusion=Subquery(conclusions.values("text")[:1]))
        .order_by("created_at")
    )
