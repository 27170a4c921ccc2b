"""An evaluation's report as HTML. Its plots use percentages, so that their text never scales."""

from math import ceil, sqrt
from pathlib import PurePath
from typing import Any

from django.template.loader import render_to_string
from django.utils.text import slugify

from discussions.evaluation import wording
from discussions.evaluation.report import Arm, Report
from discussions.evaluation.statistics import Interval
from discussions.exports.html import inline_css

STYLESHEETS = ("council.css", "discussions/report.css", "discussions/evaluation.css")
TONES = {"better": "ok", "worse": "bad"}


def file_stem(report: Report) -> str:
    name = slugify(PurePath(report.evaluation.name).stem)[:60]
    return "-".join(filter(None, ["council-eval", name, report.evaluation.pk]))


def as_html(report: Report) -> str:
    context = page_context(report) | inline_css(STYLESHEETS)
    return render_to_string("exports/evaluation_page.html", context)


def page_context(report: Report) -> dict[str, Any]:
    """Returns the context of exports/evaluation.html."""
    ends = [
        abs(e) for a in report.arms if a.difference for e in (a.difference.low, a.difference.high)
    ]
    # The axis runs this many points to each side of zero.
    reach = 10 * ceil(10 * max(ends, default=0.1))
    return {
        "report": report,
        "heading": wording.headline(report),
        "summary": wording.summary(report),
        "panel": "; ".join(wording.panel(report.seats)),
        "cautions": list(wording.cautions(report)),
        "notes": list(wording.notes(report)),
        "reach": reach,
        "arms": [_arm(arm, len(report.rows), reach) for arm in report.arms],
        "rows": [
            (row.question, [(row.answers[arm], row.right[arm]) for arm in report.arm_ids])
            for row in report.rows
        ],
    }


def _arm(arm: Arm, questions: int, reach: int) -> dict[str, Any]:
    backend, _, model = arm.id.partition(":")
    return vars(wording.figures(arm, questions)) | {
        "backend": backend if model else "",
        "model": model or wording.label(arm.id),
        "tone": TONES.get(arm.finding or "", ""),
        "gained": arm.gained,
        "lost": arm.lost,
        "whisker": arm.difference and _whisker(arm.difference, reach),
        "dots": [
            {
                "x": f"{each.confidence:.1%}",
                "y": f"{1 - each.accuracy:.1%}",
                "radius": f"{3 + 7 * sqrt(each.answers / questions):.1f}",
                "title": f"{each.answers} at about {each.confidence:.0%} confidence, "
                f"{each.accuracy:.0%} right",
            }
            for each in arm.reliability
        ],
    }


def _whisker(interval: Interval, reach: int) -> dict[str, str]:
    return {name: f"{0.5 + 50 * share / reach:.1%}" for name, share in vars(interval).items()}
