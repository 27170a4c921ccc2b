"""An evaluation's figures, over the questions that every arm has finished."""

from collections import Counter
from dataclasses import asdict, dataclass
from operator import eq
from statistics import fmean
from typing import Any

from discussions.evaluation import statistics
from discussions.evaluation.arms import COUNCIL, VOTE, single_models
from discussions.evaluation.services import seats_of
from discussions.evaluation.statistics import Bin, Interval
from discussions.formats.answers import same
from discussions.models import ArmAnswer, Evaluation, Question, Seat

NO_DIFFERENCE = "no difference shown"


@dataclass(frozen=True)
class Arm:
    id: str
    correct: int
    # Gave no closing line, even when asked again. Each counts as wrong.
    unanswered: int
    accuracy: Interval
    # Against the best single model, whose own arm has no `difference`.
    gained: int
    lost: int
    difference: Interval | None
    brier: float | None
    reliability: list[Bin]
    tokens: int
    cost: float | None
    seconds_each: float

    @property
    def finding(self) -> str | None:
        if self.difference is None:
            return None
        if self.difference.holds_zero:
            return NO_DIFFERENCE
        return "better" if self.difference.value > 0 else "worse"


@dataclass(frozen=True)
class Row:
    question: Question
    # By arm, in the order of the arms.
    answers: dict[str, ArmAnswer]
    right: dict[str, bool]

    @classmethod
    def of(cls, question: Question, arms: list[str]) -> "Row":
        given = {answer.arm: answer for answer in question.answers.all()}
        answers = {arm: given[arm] for arm in arms}
        # Two options may be the same number, as "5 m" and "5 miles" are.
        agree = eq if question.discussion.options.options else same
        right = {
            arm: bool(answer.option) and agree(answer.option, question.expected)
            for arm, answer in answers.items()
        }
        return cls(question, answers, right)


@dataclass(frozen=True)
class Report:
    evaluation: Evaluation
    seats: list[Seat]
    arm_ids: list[str]
    rows: list[Row]
    # Empty until a question has finished.
    arms: list[Arm]
    failed: list[Question]
    planned: int

    @property
    def best_single(self) -> Arm | None:
        return next((arm for arm in self.arms if arm.difference is None), None)

    @property
    def failures(self) -> Counter[str]:
        return Counter(question.error for question in self.failed)


def report_of(evaluation: Evaluation) -> Report:
    seats = seats_of(evaluation)
    ids = arm_ids(seats)
    questions = list(evaluation.questions.select_related("discussion").prefetch_related("answers"))
    rows = [Row.of(question, ids) for question in questions if question.finished]
    best = max(ids[:-2], key=lambda arm: sum(row.right[arm] for row in rows), default="")
    return Report(
        evaluation,
        seats,
        ids,
        rows,
        [_arm(arm, best, rows) for arm in ids if rows],
        [question for question in questions if question.error],
        len(questions),
    )


def arm_ids(seats: list[Seat]) -> list[str]:
    return [*single_models(seats), VOTE, COUNCIL]


def _arm(arm: str, best: str, rows: list[Row]) -> Arm:
    answers, correct = [row.answers[arm] for row in rows], sum(row.right[arm] for row in rows)
    gained = sum(row.right[arm] and not row.right[best] for row in rows)
    lost = sum(row.right[best] and not row.right[arm] for row in rows)
    forecasts = [
        (answer.confidence, row.right[arm])
        for answer, row in zip(answers, rows, strict=True)
        if answer.option and answer.confidence is not None
    ]
    costs = [answer.cost for answer in answers if answer.cost is not None]
    return Arm(
        id=arm,
        correct=correct,
        unanswered=sum(not answer.option for answer in answers),
        accuracy=statistics.proportion(correct, len(rows)),
        gained=gained,
        lost=lost,
        difference=None if arm == best else statistics.paired_difference(gained, lost, len(rows)),
        brier=statistics.brier(forecasts),
        reliability=statistics.reliability(forecasts),
        tokens=sum(answer.tokens for answer in answers),
        cost=float(sum(costs)) if len(costs) == len(answers) else None,
        seconds_each=fmean(answer.seconds for answer in answers),
    )


def as_json(report: Report) -> dict[str, Any]:
    evaluation, best = report.evaluation, report.best_single
    return {
        "questions": len(report.rows),
        "arms": [_arm_json(arm) for arm in report.arms]
        or [{"id": arm, "correct": 0} for arm in report.arm_ids],
        "bestSingle": best and best.id,
        "id": evaluation.pk,
        "file": evaluation.name,
        "status": evaluation.status,
        "stopReason": evaluation.stop_reason or None,
        "planned": report.planned,
        "panel": [
            {"name": seat.name, "backend": seat.backend, "model": seat.model}
            for seat in report.seats
            if seat.backend
        ],
        "failed": [{"number": each.number, "error": each.error} for each in report.failed],
        "results": [_row_json(row) for row in report.rows],
    }


def _arm_json(arm: Arm) -> dict[str, Any]:
    return {
        "id": arm.id,
        "correct": arm.correct,
        "unanswered": arm.unanswered,
        "accuracy": arm.accuracy.value,
        "accuracyInterval": [arm.accuracy.low, arm.accuracy.high],
        "difference": arm.difference and arm.difference.value,
        "differenceInterval": arm.difference and [arm.difference.low, arm.difference.high],
        "gained": arm.gained,
        "lost": arm.lost,
        "finding": arm.finding,
        "brier": arm.brier,
        "reliability": [asdict(each) for each in arm.reliability],
        "tokens": arm.tokens,
        "cost": arm.cost,
        "secondsPerQuestion": round(arm.seconds_each, 2),
    }


def _row_json(row: Row) -> dict[str, Any]:
    return {
        "number": row.question.number,
        "discussion": row.question.pk,
        "expected": row.question.expected,
        "answers": {
            arm: {
                "option": answer.option or None,
                "confidence": answer.confidence,
                "correct": row.right[arm],
            }
            for arm, answer in row.answers.items()
        },
    }
