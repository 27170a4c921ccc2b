"""A decision as plain data, and in words."""

from collections.abc import Iterator
from typing import Any, cast

from decisions import records, shape
from decisions.models import Decision, Revision
from decisions.people import name_of
from discussions import privacy
from discussions.models import Discussion
from discussions.transcript.decision import LABELS, in_words
from discussions.transcript.document import iso_time


def decision_in(discussion: Discussion) -> shape.Decision | None:
    decision = records.decision_of(discussion)
    return whole(discussion, decision) if decision else None


def whole(discussion: Discussion, decision: Decision) -> shape.Decision:
    history = map(revision_entry, decision.revisions.select_related("author"))
    entry = cast(shape.Decision, _entry(discussion, decision, privacy.marking(discussion)))
    entry["history"] = list(history)
    return entry


def listed(decisions: list[Decision]) -> list[shape.ListedDecision]:
    discussions = [each.discussion for each in decisions]
    return list(map(_entry, discussions, decisions, privacy.markings(discussions)))


def _entry(discussion: Discussion, decision: Decision, marking: str) -> shape.ListedDecision:
    entry = shape.ListedDecision(
        id=discussion.pk,
        title=str(discussion),
        # mypy wants even an optional key to be among those unpacked.
        **records.content_of(decision),  # type: ignore[typeddict-item]
        due=decision.is_due,
        version=decision.version,
        recordedBy=decision.recorded_by.username if decision.recorded_by else None,
        recordedAt=iso_time(decision.created_at),
        reviewedAt=iso_time(decision.reviewed_at) if decision.reviewed_at else None,
    )
    if marking:
        entry["marking"] = marking
    return entry


def revision_entry(revision: Revision) -> shape.Revision:
    content: shape.Recorded = revision.content
    return shape.Revision(
        version=revision.version,
        user=revision.author.username if revision.author else None,
        name=name_of(revision.author) if revision.author else None,
        createdAt=iso_time(revision.created_at),
        **content,
    )


def changes(history: list[shape.Revision]) -> Iterator[dict[str, Any]]:
    """Yields each revision, with the label, old value and new value of whatever it changed."""
    was: dict[str, str] = {}
    for revision in history:
        now = in_words(revision)
        parts = [(label, was.get(label), now.get(label)) for label in LABELS.values()]
        yield {**revision, "parts": [part for part in parts if part[1] != part[2]]}
        was = now
