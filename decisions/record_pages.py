"""What the decision's card shows on a discussion's page."""

from typing import Any

from decisions import record_export, records, scoring
from discussions.formats import answers
from discussions.models import Discussion

REVISIONS_SHOWN = 20


def card(discussion: Discussion) -> dict[str, Any]:
    if not (decision := records.decision_of(discussion)):
        return {}
    # One more than is shown, to tell what the oldest changed.
    latest = decision.revisions.select_related("author").reverse()[: REVISIONS_SHOWN + 1]
    history = record_export.changes([record_export.revision_entry(each) for each in latest][::-1])
    advice = scoring.recommended(discussion)
    return {
        "decision": decision,
        "revisions": list(history)[::-1][:REVISIONS_SHOWN],
        "advice": advice,
        "follows_advice": advice and answers.same(advice.option, decision.option),
    }
