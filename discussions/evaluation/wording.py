"""The sentences and figures that the terminal and the page share."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from discussions.evaluation.arms import COUNCIL, VOTE
from discussions.evaluation.report import NO_DIFFERENCE, Arm, Report
from discussions.evaluation.statistics import Interval
from discussions.models import Seat
from discussions.transcript.phrases import ONE_MODEL, counted, dollars

HEADLINES = {
    NO_DIFFERENCE: "No difference shown between the council and the best single model",
    "better": "The council did better than the best single model",
    "worse": "The council did worse than the best single model",
}
LABELS = {VOTE: "Vote of the openings", COUNCIL: "Council"}


@dataclass(frozen=True)
class Figures:
    """One arm's line in a table."""

    label: str
    correct: str
    accuracy: str
    difference: str
    interval: str
    finding: str
    brier: str
    cost: str
    tokens: str
    time: str


def label(arm_id: str) -> str:
    return LABELS.get(arm_id, arm_id)


def figures(arm: Arm, questions: int) -> Figures:
    return Figures(
        label=label(arm.id),
        correct=f"{arm.correct}/{questions}",
        accuracy=f"{arm.accuracy.value:.0%}",
        difference=_points(arm.difference.value) if arm.difference else "",
        interval=_range(arm.difference) if arm.difference else "",
        finding=arm.finding or "best single model",
        brier="–" if arm.brier is None else f"{arm.brier:.2f}",
        cost="unknown" if arm.cost is None else dollars(arm.cost),
        tokens=f"{arm.tokens:,}",
        time=duration(arm.seconds_each),
    )


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.1f} min" if seconds < 6_000 else f"{seconds / 3_600:.1f} h"


def panel(seats: Iterable[Seat]) -> list[str]:
    names: dict[str, list[str]] = {}
    for seat in seats:
        if seat.backend:
            names.setdefault(f"{seat.backend}:{seat.model}", []).append(seat.name)
    return [
        # A bare model's seat is named after it.
        model if seated == [model.partition(":")[2]] else f"{', '.join(seated)} on {model}"
        for model, seated in names.items()
    ]


def headline(report: Report) -> str:
    return HEADLINES[str(report.arms[-1].finding)] if report.arms else "No question has finished"


def summary(report: Report) -> str:
    best = report.best_single
    if best is None or (council := report.arms[-1]).difference is None:
        return ""
    spending = ""
    if council.cost and best.cost:
        spending = f" The council cost {_times(council.cost / best.cost)} as much."
    elif council.tokens and best.tokens:
        spending = f" The council used {_times(council.tokens / best.tokens)} the tokens."
    return (
        f"Of {counted(len(report.rows), 'question')}, the council got {council.correct} right and "
        f"{best.id} alone got {best.correct}. That is {_points(council.difference.value)} points "
        f"(95% interval {_range(council.difference)}): {council.finding}.{spending}"
    )


def cautions(report: Report) -> Iterator[str]:
    """Yields what is missing from the figures."""
    if reason := report.evaluation.stop_reason:
        yield f"Stopped. {reason}"
    if 0 < len(report.rows) < report.planned:
        yield (
            f"These figures cover the {len(report.rows):,} of {report.planned:,} questions that "
            "every arm has finished."
        )
    for error, count in report.failures.items():
        yield f"Left out of every arm, because a call failed: {counted(count, 'question')}. {error}"


def notes(report: Report) -> Iterator[str]:
    """Yields what a reader should know to weigh the figures."""
    if silent := [f"{label(arm.id)} {arm.unanswered}" for arm in report.arms if arm.unanswered]:
        yield f"Gave no answer that could be read, which counts as wrong: {', '.join(silent)}."
    if len(report.arm_ids) == len(LABELS) + 1:
        yield ONE_MODEL
    else:
        yield "The best single model was picked on these same questions, which favours it."


def _times(ratio: float) -> str:
    return f"{ratio:.1f} times" if ratio < 10 else f"{ratio:,.0f} times"


def _points(share: float) -> str:
    return f"{100 * share:+.1f}".replace("-", "−") if share else "0.0"


def _range(interval: Interval) -> str:
    return f"{_points(interval.low)} to {_points(interval.high)}"
