"""The recorded decision in words. The `decisions` app adds it to the document, as `decision`."""

from collections.abc import Mapping
from datetime import date
from typing import Any

from django.utils import dateformat

CANNOT_TELL = "Cannot tell"
LABELS = {
    "option": "Decided",
    "decidedBy": "By",
    "reason": "Why",
    "expected": "Expected",
    "likelihood": "Likelihood",
    "reviewOn": "Review on",
    "outcome": "What happened",
    "rightOption": "Proved right",
}


def in_words(content: Mapping[str, Any]) -> dict[str, str]:
    """Maps each label to its value as people read it, leaving out what is empty."""
    words = {key: content[key] for key in LABELS}
    if content["likelihood"] is not None:
        words["likelihood"] = f"{content['likelihood']}%"
    if content["reviewOn"]:
        words["reviewOn"] = dateformat.format(date.fromisoformat(content["reviewOn"]), "j M Y")
    if content["outcome"] is not None:
        words["rightOption"] = content["rightOption"] or CANNOT_TELL
    return {LABELS[key]: str(value) for key, value in words.items() if value}


def decided_in(document: Mapping[str, Any]) -> dict[str, str]:
    """Words the document's decision, if it has one. An imported file may hold anything there."""
    try:
        return in_words(document["decision"])
    except (KeyError, TypeError, ValueError):
        return {}
