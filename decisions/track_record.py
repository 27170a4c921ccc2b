"""Adds up the scores of the decisions that one person can read."""

from dataclasses import dataclass, replace

from django.contrib.auth.models import User
from django.db.models import Avg, Count, QuerySet, Sum

from decisions.models import Decision, Score
from discussions import access

FEWEST_RANKED = 10
SUBJECTS = {
    Score.Kind.COUNCIL: "The council",
    Score.Kind.TEAM: "The team",
    Score.Kind.DECISION: "What was decided",
    Score.Kind.PERSON: "You",
}


@dataclass(frozen=True)
class Line:
    name: str
    count: int
    hits: int
    # How many of the answers came with a confidence, and so are in the Brier score.
    with_confidence: int
    brier: float | None
    place: int | None = None

    @property
    def is_too_few(self) -> bool:
        return self.with_confidence < FEWEST_RANKED


@dataclass(frozen=True)
class TrackRecord:
    overall: list[Line]
    councilors: list[Line]
    models: list[Line]


def of(user: User) -> TrackRecord:
    """Holds nobody's own line but this person's."""
    # Two lists from covering indexes, since every decision is needed and its row is not.
    visible = access.visible(user).order_by().values("pk")
    readable = Decision.objects.filter(discussion__in=visible).values("pk")
    scores = Score.objects.all()
    # The filter is most of the cost, and for the person with the most to add up it drops nothing.
    if Decision.objects.exclude(discussion__in=visible).exists():
        scores = scores.filter(decision__in=readable)
    lines = _lines(scores.filter(user=None, kind__lt=Score.Kind.PERSON))
    lines |= _lines(scores.filter(user=user))
    return TrackRecord(
        [
            replace(line, name=name)
            for kind, name in SUBJECTS.items()
            for line in lines.get(kind, [])
        ],
        ranked(lines.get(Score.Kind.COUNCILOR, [])),
        ranked(lines.get(Score.Kind.MODEL, [])),
    )


def ranked(lines: list[Line]) -> list[Line]:
    """Places those with enough answers by Brier score as shown. The rest follow by name."""
    by_name = sorted(lines, key=lambda line: line.name.casefold())
    enough = sorted((line for line in by_name if not line.is_too_few), key=_shown)
    if len(enough) < 2:
        return by_name
    scores = [_shown(line) for line in enough]
    placed = [replace(line, place=scores.index(_shown(line)) + 1) for line in enough]
    return placed + [line for line in by_name if line.is_too_few]


def _shown(line: Line) -> float:
    return round(line.brier or 0, 2)


def _lines(scores: QuerySet[Score]) -> dict[int, list[Line]]:
    totals = scores.values_list("kind", "name").annotate(
        count=Count("*"), hits=Sum("hit"), sure=Count("brier"), mean=Avg("brier")
    )
    lines: dict[int, list[Line]] = {}
    for kind, name, count, hits, sure, mean in totals:
        lines.setdefault(kind, []).append(Line(name, count, hits, sure, mean))
    return lines
