"""The findings about a change as SARIF 2.1.0, which code hosts and editors show in place."""

import json
import re
from typing import Any
from urllib.parse import quote

from discussions.changes import DIFF
from discussions.changes.text import path_of
from discussions.transcript import change_findings, outline, shape

SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
LEVELS = {"high": "error", "medium": "warning", "low": "note", "unrated": "warning"}
NOT_REVIEWED = "No chair finished a review of a change, so there may be more to find."
NOT_READ = "No seat could read all of this file."


def sarif(document: shape.Document) -> str:
    conclusion = outline.finished_conclusion(document["proceedings"])
    is_reviewed = conclusion is not None and "findings" in conclusion["data"]
    advice = document["recommendation"]
    # An empty list of results would otherwise read as a clean change.
    invocation: dict[str, Any] = {"executionSuccessful": is_reviewed}
    notifications = [{"level": "error", "message": {"text": NOT_REVIEWED}}] * (not is_reviewed)
    if notifications := [*notifications, *map(_unread, document.get("unreadFiles", []))]:
        invocation["toolExecutionNotifications"] = notifications
    run = {
        "tool": {"driver": {"name": "Council", "rules": list(map(_rule, LEVELS))}},
        "invocations": [invocation],
        "results": list(map(_result, document["findings"])),
        "properties": {
            "discussion": document["id"],
            "recommendation": advice and advice["option"],
            "marking": document["marking"],
        },
    }
    log = {"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}
    return json.dumps(log, indent=2, ensure_ascii=False) + "\n"


def _unread(file: str) -> dict[str, Any]:
    locations = [{"physicalLocation": _artifact(file)}]
    return {"level": "warning", "message": {"text": NOT_READ}, "locations": locations}


def _artifact(file: str) -> dict[str, Any]:
    return {"artifactLocation": {"uri": quote(path_of(file))}}


def _rule(severity: str) -> dict[str, Any]:
    return {
        "id": f"council/{severity}",
        "shortDescription": {"text": f"A finding of {severity} severity"},
        "defaultConfiguration": {"level": LEVELS[severity]},
    }


def _result(finding: shape.Finding) -> dict[str, Any]:
    row = change_findings.row(finding)
    words = " ".join(filter(None, [row.text, row.support, row.caution]))
    if not finding["verified"] and row.place:
        words = f"{row.place}: {words}"
    return {
        "ruleId": f"council/{finding['severity']}",
        "level": "note" if finding["upheld"] is False else LEVELS[finding["severity"]],
        # In a message, brackets make a link and braces a placeholder.
        "message": {"text": re.sub(r"([{}])", r"\1\1", re.sub(r"([\\\[\]])", r"\\\1", words))},
        "locations": [_location(finding)],
        "properties": {key: value for key, value in finding.items() if key not in ("file", "text")},
    }


def _location(finding: shape.Finding) -> dict[str, Any]:
    """Gives only what was verified. Code hosts want some place, so the last resort is the diff."""
    place = _artifact(finding["file"] if finding["inChange"] else DIFF)
    if finding["verified"]:
        place["region"] = {"startLine": finding["line"], "endLine": finding["endLine"]}
    return {"physicalLocation": place}
