"""A discussion as plain data: the one shape behind every export and the API."""

from base64 import b64encode
from collections.abc import Mapping
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, TypeVar, cast

from django.contrib.auth.models import User
from django.db.models import QuerySet

from discussions import access, privacy, replies, threads
from discussions.access import Permission
from discussions.actions import is_outdated
from discussions.changes.unread import unread_files
from discussions.formats.values import Kind, TurnStatus
from discussions.models import Attachment, Discussion, Infographic, Seat, Turn
from discussions.models.turn import OUTDATED
from discussions.team import team
from discussions.transcript import change_findings, outline, recommendation, shape, tallies
from discussions.transcript.shape import Document
from discussions.transcript.totals import total

__all__ = ["Document", "document", "turn_entry"]

Entry = TypeVar("Entry", Document, shape.Councilor, shape.Turn)

SPOKEN = (Kind.SPEECH, Kind.INTERJECTION)
UNFINISHED: dict[str, str] = {
    TurnStatus.RUNNING: "This turn is still being written.",
    TurnStatus.STOPPED: "This turn was stopped before it was finished.",
    TurnStatus.FAILED: "This turn failed.",
}


def document(
    discussion: Discussion, reader: User | None, *, images: bool = True, on_behalf: bool = False
) -> Document:
    """Returns the discussion as this reader may see it, with its pictures only if `images`.

    `on_behalf` says that it is for someone else, who must not learn which view is the reader's.
    """
    seats, blind = list(discussion.seats.all()), access.is_blind(reader, discussion)
    turns = [] if blind else list(discussion.turns.all())
    pictures = [] if blind else list(discussion.infographics.defer(*([] if images else ["image"])))
    kept = {} if blind else discussion.imported
    _hide_what_is_the_owners(discussion, reader, turns, pictures)
    by_pk: dict[int | None, Seat] = {seat.pk: seat for seat in seats}
    people = {s: _with(_councilor(s), kept.get("seats", {}).get(str(s.number))) for s in seats}
    kept_turns = kept.get("turns", {})
    calls = [_with(turn_entry(t, by_pk.get(t.seat_id)), kept_turns.get(t.key)) for t in turns]
    complete = [turn for turn in turns if turn.status == TurnStatus.COMPLETE]
    conclusion, spent = outline.finished_conclusion(turns), total(turns, pictures)
    advice = recommendation.recommendation_of(discussion, seats, turns)
    if advice and blind:
        advice["options"] = list(replies.settled_frame(discussion).options)
    standing = [] if blind else team().positions(discussion)
    marking, attached = privacy.marking(discussion), threads.attachments(discussion, reader)
    whole = Document(
        id=discussion.pk,
        title=discussion.title,
        topic=discussion.topic,
        topicSource=discussion.topic_source,
        mode=str(discussion.mode),
        rounds=discussion.rounds,
        status=str(discussion.status),
        stopReason=access.reason_for(reader, discussion, discussion.stop_reason) or None,
        startedAt=iso_time(discussion.created_at),
        completedAt=iso_time(discussion.completed_at) if discussion.completed_at else None,
        continuedFrom=discussion.parent_id,
        follows=_follows(discussion, reader),
        notices=discussion.notices,
        localOnly=bool(marking),
        marking=marking or None,
        blind=blind,
        summary=conclusion.text if conclusion else None,
        recommendation=advice,
        findings=change_findings.findings_of(turns),
        verdict=tallies.verdict_of(turns) if discussion.format.checks_conclusion else None,
        ranking=tallies.ranking_of(seats, turns),
        positionMap=tallies.positions_of(advice, turns, standing),
        councilors=[people[seat] for seat in seats if not seat.is_secretary],
        secretary=next((people[seat] for seat in seats if seat.is_secretary), None),
        turns=[call for call in calls if call["kind"] in SPOKEN],
        proceedings=[call for call in calls if call["kind"] not in SPOKEN],
        roundSummaries={str(t.round): t.text for t in complete if t.kind == Kind.ROUND_SUMMARY},
        sources=_sources(attached),
        totalTokenUsage=spent.tokens,
        totalCost=spent.cost,
        knownCost=spent.known_cost,
        infographicDetails=[_infographic(picture) for picture in pictures],
        infographics=[
            b64encode(picture.image).decode()
            for picture in pictures
            if images and picture.status == TurnStatus.COMPLETE
        ],
    )
    if any(source["kind"] == "change" for source in whole["sources"]):
        changes = attached.filter(kind="change").values_list("content__text", flat=True)
        whole["unreadFiles"] = [name for diff in changes for name in unread_files(diff)]
    # An imported file's poll, comments and decision are kept until the team adds its own.
    theirs = team().export(discussion, None if on_behalf else reader, seats, turns, blind=blind)
    present = {key: value for key, value in theirs.items() if value}
    return _with(whole, {**theirs, **kept.get("keys", {}), **present})


def _hide_what_is_the_owners(
    discussion: Discussion, reader: User | None, turns: list[Turn], pictures: list[Infographic]
) -> None:
    """Changes these copies of the rows, which are never saved."""
    for picture in pictures:
        picture.error = access.reason_for(reader, discussion, picture.error)
    searchers = [turn for turn in turns if "search_suggestions" in turn.data]
    if searchers and not access.may(reader, Permission.READ_PRIVATE, discussion):
        for turn in searchers:
            del turn.data["search_suggestions"]


def _follows(discussion: Discussion, reader: User | None) -> shape.Earlier | None:
    parent = discussion.parent
    if not parent or not access.may(reader, Permission.READ, parent):
        return None
    conclusion = outline.finished_conclusion(parent.turns.filter(kind=Kind.CONCLUSION))
    summary = conclusion.text if conclusion else None
    return shape.Earlier(id=parent.pk, topic=parent.topic, summary=summary)


def _with(entry: Entry, imported: Mapping[str, Any] | None) -> Entry:
    """Adds whatever an imported file held that has no field of its own."""
    return cast(Entry, {**entry, **(imported or {})})


def _councilor(seat: Seat) -> shape.Councilor:
    councilor = shape.Councilor(
        id=seat.councilor_id,
        seat=seat.number,
        role=seat.role,
        name=seat.name,
        description=seat.description,
        backend=seat.backend,
        model=seat.model,
    )
    if seat.stands_in_for:
        councilor["standsInFor"] = seat.stands_in_for
    if seat.avatar_url:
        councilor["avatarUrl"] = seat.avatar_url
    return councilor


def turn_entry(turn: Turn, seat: Seat | None) -> shape.Turn:
    entry = shape.Turn(
        id=turn.pk,
        kind=turn.kind,
        round=turn.round,
        seat=seat.number if seat else None,
        councilorId=seat.councilor_id if seat else shape.PERSON_ID,
        councilorName=turn.name,
        content=turn.text,
        status=turn.status,
        timestamp=iso_time(turn.finished_at or turn.started_at),
        backend=turn.backend,
        model=turn.model,
        tokenUsage=total([turn]).tokens,
        cost=_dollars(turn.cost),
        notes=turn.notes,
        toolCalls=[_tool_call(call) for call in turn.tool_calls],
        citations=[_citation(citation) for citation in turn.citations],
        data=turn.data,
    )
    if turn.status != TurnStatus.COMPLETE:
        entry["error"] = turn.error or UNFINISHED[turn.status]
    elif is_outdated(turn):
        entry["outdated"] = turn.error or OUTDATED
    return entry


def _tool_call(stored: Mapping[str, Any]) -> shape.ToolCall:
    # The rest is stored only so that a resumed turn repeats no call.
    shown = shape.ToolCall.__annotations__
    return cast(shape.ToolCall, {key: value for key, value in stored.items() if key in shown})


def _citation(stored: Mapping[str, Any]) -> shape.Citation:
    renamed = {"endLine" if key == "end_line" else key: value for key, value in stored.items()}
    return cast(shape.Citation, renamed)


def _sources(attached: QuerySet[Attachment]) -> list[shape.Source]:
    # A repository has thousands, and making a model of each would take most of the time.
    rows = attached.values_list("name", "kind", "size", "characters", "by_tool")
    return [
        shape.Source(name=name, kind=kind, bytes=size, characters=length, fetchedByScholar=by_tool)
        for name, kind, size, length, by_tool in rows
    ]


def _infographic(row: Infographic) -> shape.Infographic:
    return shape.Infographic(
        id=row.pk,
        backend=row.backend,
        model=row.model,
        status=row.status,
        error=row.error or None,
        mediaType=row.media_type,
        cost=_dollars(row.cost),
    )


def _dollars(cost: Decimal | None) -> float | None:
    return None if cost is None else float(cost)


def iso_time(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
