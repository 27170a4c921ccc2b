"""What a follow-up knows of the discussions before it.

Nothing is copied. Each is read when it is needed, through the access rule, so what has been
deleted or is not shared is not there.
"""

from collections.abc import Mapping, Sequence

from django.contrib.auth.models import User
from django.db.models import Max, QuerySet, Sum

from councillib.documents.source import Source
from discussions import access
from discussions.formats.frame import without
from discussions.formats.prompts import Earlier, Exchange, Remark
from discussions.formats.registry import QUICK
from discussions.formats.values import Kind, TurnStatus
from discussions.models import Attachment, Discussion, Seat, Turn


def parents_in(thread: str) -> dict[str, str | None]:
    """Maps the id of each discussion in the thread to its parent's, oldest first."""
    rows = Discussion.objects.filter(thread=thread).order_by("created_at")
    return dict(rows.values_list("pk", "parent"))


def ancestors(discussion: Discussion, reader: User | None) -> list[str]:
    """Returns the ids of those that it follows and that the reader may see, oldest first."""
    if not discussion.parent_id:
        return []
    parents = parents_in(discussion.thread)
    visible = access.readable_in_thread(reader, discussion)
    line: list[str] = []
    pk: str | None = discussion.parent_id
    while pk in parents:
        line.append(pk)
        pk = parents.pop(pk)
    return [pk for pk in reversed(line) if pk in visible]


def descendants(discussion: Discussion, parents: Mapping[str, str | None]) -> set[str]:
    """Returns the ids of all that follow it, whoever may see them, from `parents_in`."""
    later: set[str] = set()
    for pk, parent in parents.items():
        if parent == discussion.pk or parent in later:
            later.add(pk)
    return later


def council(discussion: Discussion, reader: User | None) -> Discussion:
    """Returns the one whose seats a follow-up keeps. It looks past quick questions, if it can."""
    if discussion.format is not QUICK:
        return discussion
    earlier = Discussion.objects.filter(pk__in=ancestors(discussion, reader))
    return earlier.exclude(mode=QUICK.name).order_by("-created_at").first() or discussion


def attachments(discussion: Discussion, reader: User | None) -> QuerySet[Attachment]:
    """Returns its own attachments, and those of its ancestors that the reader may see."""
    rows = _latest([*ancestors(discussion, reader), discussion.pk])
    # What the councilors chose to open hints at their views.
    return rows.filter(by_tool=False) if access.is_blind(reader, discussion) else rows


def source_bytes(discussion: Discussion, reader: User | None) -> int:
    """Adds up the text of those attachments, as an estimate of the cost counts it."""
    return int(attachments(discussion, reader).aggregate(total=Sum("weight", default=0))["total"])


def sources(discussion_ids: Sequence[str]) -> list[Source]:
    return list(sources_by_id(discussion_ids).values())


def sources_by_id(discussion_ids: Sequence[str]) -> dict[int, Source]:
    return {row.pk: row.source for row in _latest(discussion_ids).select_related("content")}


def memory(ancestor_ids: Sequence[str]) -> Earlier:
    """Returns their questions and conclusions, and the last round of the latest council."""
    if not ancestor_ids:
        return Earlier()
    topics = dict(Discussion.objects.filter(pk__in=ancestor_ids).values_list("pk", "topic"))
    complete = Turn.objects.filter(discussion__in=ancestor_ids, status=TurnStatus.COMPLETE)
    concluding = complete.filter(kind=Kind.CONCLUSION).values_list("discussion", "text", "pk")
    conclusions = {pk: text for pk, text, _ in concluding}
    turns = {pk: turn for pk, _, turn in concluding}
    for pk, framed in complete.filter(kind=Kind.FRAME).values_list("discussion", "data"):
        topics[pk] = without(topics.get(pk, ""), framed.get("withheld", ())) or framed.get(
            "question", ""
        )
    alone = Seat.objects.filter(discussion__in=ancestor_ids, discussion__mode=QUICK.name)
    asked = dict(alone.values_list("discussion", "name"))
    latest = [pk for pk in ancestor_ids if pk not in asked][-1:]
    spoken = complete.filter(discussion__in=latest, kind__in=(Kind.SPEECH, Kind.INTERJECTION))
    last = spoken.filter(kind=Kind.SPEECH).aggregate(last=Max("round", default=0))["last"]
    return Earlier(
        tuple(
            Exchange(topics[pk], conclusions.get(pk, ""), asked.get(pk, ""), pk, turns.get(pk, 0))
            for pk in ancestor_ids
            if pk in topics
        ),
        tuple(
            Remark(*said) for said in spoken.filter(round=last).values_list("name", "text", "pk")
        ),
    )


def _latest(discussion_ids: Sequence[str]) -> QuerySet[Attachment]:
    """Leaves out any file that was attached again later in the thread."""
    rows = Attachment.objects.filter(discussion__in=discussion_ids)
    if len(discussion_ids) < 2:
        return rows
    latest = rows.order_by().values("name").annotate(latest=Max("pk")).values("latest")
    return Attachment.objects.filter(pk__in=latest)
