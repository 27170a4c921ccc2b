"""An evaluation's progress and report, as lines of text."""

import shutil
import textwrap
import time
from collections.abc import Callable, Iterator

from discussions.evaluation import wording
from discussions.evaluation.report import Report, Row, arm_ids
from discussions.evaluation.services import seats_of
from discussions.models import Evaluation, Question


class ProgressLines:
    """Says a line for each question, which reads as well in a log as at a terminal."""

    def __init__(self, evaluation: Evaluation, say: Callable[[str], None]) -> None:
        self._say, self._arms = say, arm_ids(seats_of(evaluation))
        self._total = evaluation.questions.count()
        self._before = evaluation.questions.filter(finished=True).count()
        self._ended, self._started = 0, time.monotonic()

    def __call__(self, question: Question) -> None:
        self._ended += 1
        count = self._before + self._ended
        opening = f"[{count:>{len(str(self._total))}}/{self._total}] Question {question.number}"
        if not question.finished:
            self._say(f"{opening} failed. {question.error}")
            return
        *alone, vote, council = Row.of(question, self._arms).right.values()
        marks = f"alone {''.join(map(_mark, alone))}  vote {_mark(vote)}  council {_mark(council)}"
        left = (time.monotonic() - self._started) / self._ended * (self._total - count)
        self._say(f"{opening}: {marks}" + f"  about {wording.duration(left)} left" * (left >= 10))


def lines(report: Report) -> Iterator[str]:
    if report.arms:
        arms = [wording.figures(arm, len(report.rows)) for arm in report.arms]
        yield from _table(
            ("", "Right", "Accuracy", "Brier", "Cost", "Tokens", "Time each"),
            *((a.label, a.correct, a.accuracy, a.brier, a.cost, a.tokens, a.time) for a in arms),
        )
        yield from _table(
            ("Against the best single model", "Points", "95% interval", ""),
            *((a.label, a.difference, a.interval, a.finding) for a in arms if a.difference),
            words_last=True,
        )
    width = min(shutil.get_terminal_size().columns, 100)
    for paragraph in (
        wording.summary(report) or f"{wording.headline(report)}.",
        *wording.cautions(report),
        *(wording.notes(report) if report.arms else ()),
    ):
        yield textwrap.fill(paragraph, width, break_long_words=False, break_on_hyphens=False)


def _table(*rows: tuple[str, ...], words_last: bool = False) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    aligns = [str.ljust, *[str.rjust] * (len(widths) - 2), str.ljust if words_last else str.rjust]
    for row in rows:
        cells = zip(aligns, row, widths, strict=True)
        yield "  ".join(align(cell, width) for align, cell, width in cells).rstrip()
    yield ""


def _mark(right: bool) -> str:
    return "✓" if right else "✗"
