"""A discussion's page, and its downloads."""

from collections import defaultdict

from django.contrib.auth.models import User
from django.db.models import OuterRef, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.safestring import mark_safe
from django.views.decorators.http import require_safe

from councillib.views import person
from discussions import access, privacy, threads
from discussions.access import Permission
from discussions.exports import files
from discussions.exports.downloads import as_download, as_picture
from discussions.formats.values import TurnStatus
from discussions.live.parts import parts_of
from discussions.live.scene import SOURCES_SHOWN, Scene, phase_of
from discussions.models import Discussion, Turn
from discussions.team import team
from discussions.views.access import find

# A longer question is folded, so that it does not push the answer off the screen.
LONG_TOPIC = 600
READINGS_SHOWN = 50


@require_safe
def detail(request: HttpRequest, pk: str) -> HttpResponse:
    user, discussion = person(request), find(request, pk, Permission.SEE_QUESTION)
    if access.is_blind(user, discussion):
        return team().blind_page(request, discussion)
    level, scene = access.level_of(user, discussion), Scene.of(discussion)
    regions = defaultdict(list)
    for part in parts_of(scene):
        regions[part.region].append(part.html_for(level))
    actions, ancestors = scene.actions(), threads.ancestors(discussion, user)
    context = {
        "discussion": discussion,
        "scene": scene,
        "local_only": privacy.is_local_only(discussion),
        "regions": {name: mark_safe("".join(parts)) for name, parts in regions.items()},
        "team": team().section(request, discussion),
        "access": level.name.lower(),
        "phase": phase_of(actions),
        "allowed": actions.allowed,
        "long_topic": len(discussion.topic) > LONG_TOPIC or discussion.topic.count("\n") > 8,
        **_thread(user, discussion, ancestors),
    }
    if ancestors:
        inherited = threads.attachments(discussion, user).exclude(discussion=discussion)
        context |= {"inherited": inherited[:SOURCES_SHOWN], "inherited_count": inherited.count()}
    if level >= Permission.READ_PRIVATE.level:
        context["readings"] = discussion.admin_readings.all()[:READINGS_SHOWN]
    return render(request, "discussions/detail.html", context)


@require_safe
def download(request: HttpRequest, pk: str, format: str) -> HttpResponse:
    return as_download(find(request, pk, Permission.SEE_QUESTION), person(request), format)


@require_safe
def infographic(request: HttpRequest, pk: str, infographic_id: int) -> HttpResponse:
    discussion = find(request, pk)
    row = get_object_or_404(discussion.infographics, pk=infographic_id, status=TurnStatus.COMPLETE)
    name = f"{files.file_stem(discussion)}-infographic"
    return as_picture(bytes(row.image), row.media_type, name)


def _thread(
    user: User, discussion: Discussion, ancestors: list[str]
) -> dict[str, list[Discussion]]:
    """Sorts the rest of its thread into what it follows, what follows it, and other branches."""
    conclusions = Turn.objects.finished_conclusions().filter(discussion=OuterRef("pk"))
    parents = threads.parents_in(discussion.thread)
    found: dict[str, list[Discussion]] = {"earlier": [], "later": [], "beside": []}
    if len(parents) < 2:
        return found
    descendants = threads.descendants(discussion, parents)
    others = access.visible(user).filter(thread=discussion.thread).exclude(pk=discussion.pk)
    others = others.defer("imported").annotate(conclusion=Subquery(conclusions.values("text")[:1]))
    for each in others.order_by("created_at"):
        place = (
            "earlier" if each.pk in ancestors else "later" if each.pk in descendants else "beside"
        )
        found[place].append(each)
    return found
