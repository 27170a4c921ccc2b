"""History files in the original's shape."""

import json
from base64 import b64encode

from tests.discussions.exports.samples import png


def _turn(number, councilor, content, **more):
    return {
        "round": number,
        "councilorId": councilor,
        "councilorName": councilor.title(),
        "content": content,
        "timestamp": "2026-02-01T10:00:05.120Z",
        "model": "some-model",
        "backend": "anthropic",
        **more,
    }


def old_file(**changes):
    return {
        "topic": "Should the café open on Sundays?",
        "topicSource": "inline",
        "councilors": [
            {"id": name, "name": name.title(), "description": "A voice", "backend": "anthropic"}
            | {"model": "some-model", "avatarUrl": "https://example.invalid/a.svg", "mood": "calm"}
            for name in ("strategist", "critic")
        ],
        "rounds": 2,
        "turns": [
            _turn(1, "strategist", "Open.", tokenUsage={"input": 10, "output": 5}, latency=1.5),
            _turn(0, "__user__", "Mind the staff."),
            _turn(1, "critic", "", error="Overloaded"),
            _turn(2, "strategist", "Still open."),
        ],
        "startedAt": "2026-02-01T10:00:00.000Z",
        "completedAt": "2026-02-01T10:01:00.000Z",
        "totalTokenUsage": {"input": 99, "output": 44},
        "title": "Sundays",
        "summary": "Open on Sundays.",
        "roundSummaries": {"1": "One voice."},
        "diagram": [{"type": "rectangle", "x": 1, "boundElements": None}],
        "infographics": [b64encode(png()).decode()],
    } | changes


def save(path, content, encoding="utf-8"):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content, indent=1, ensure_ascii=False), encoding)
    return path
