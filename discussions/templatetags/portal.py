import json
from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from functools import lru_cache, partial
from urllib.parse import urlencode

from django import template
from django.conf import settings
from django.contrib.auth.models import Group, User
from django.urls import reverse
from django.utils.safestring import SafeString
from django.utils.timesince import timesince

from councillib.names import offered_groups
from councilors.appearance import hue_of
from discussions.formats.values import Kind, TurnStatus
from discussions.models import Attachment, Seat, Status, Turn
from discussions.start.options import CENT
from discussions.transcript import phrases, shape
from discussions.transcript.markup import Citation, render_markdown, render_typed
from discussions.transcript.position_map import position_map_svg
from settings_app.backends.catalog import with_reason

register = template.Library()

TONES: dict[str, str] = {
    Status.QUEUED: "info",
    Status.RUNNING: "live",
    Status.COMPLETE: "ok",
    Status.PARTIAL: "warn",
    Status.INTERRUPTED: "warn",
    Status.FAILED: "bad",
}


@register.filter
def and_why(stands_in_for: str) -> str:
    return with_reason(stands_in_for, ", which has no key")


@register.simple_tag
def most_files() -> int | None:
    return settings.DATA_UPLOAD_MAX_NUMBER_FILES


@register.simple_tag
def what_deleting_does() -> str:
    return f"{phrases.TEAM_GOES_TOO} {phrases.FOLLOW_UPS_KEEP}"


@register.filter
def groups_to_offer(user: User) -> Iterable[Group]:
    return offered_groups(user)


@register.filter
def tone(status: str) -> str:
    return TONES.get(status, "")


@register.filter
def dollars(amount: Decimal) -> str:
    return phrases.dollars(float(amount))


@register.filter
def cents(amount: Decimal) -> str:
    """Rounds an estimate, which more digits would flatter."""
    return f"${max(amount, CENT):,.2f}"


@register.filter
def ago(moment: datetime) -> str:
    span = timesince(moment, depth=1)
    return "just now" if span.startswith("0") else f"{span} ago"


@register.filter
def size_of(row: Attachment) -> str:
    return phrases.source_phrase(
        shape.Source(
            name=row.name,
            kind=row.kind,
            bytes=row.size,
            characters=row.characters,
            fetchedByScholar=row.by_tool,
        )
    )


@register.filter
def markdown(text: str) -> SafeString:
    return render_markdown(text)


@register.filter
def words_of(turn: Turn) -> SafeString:
    if Kind(turn.kind).is_typed:
        return render_typed(turn.text)
    if turn.status == TurnStatus.RUNNING:
        return render_markdown(turn.text)
    return _finished_words(turn.text, json.dumps(turn.citations), turn.discussion_id)


@register.filter
def web_links(links: Iterable[dict[str, str]]) -> list[dict[str, str]]:
    return [link for link in links if link["url"].startswith("https://")]


@register.filter
def usage_of(turn: Turn) -> str:
    tokens = shape.TokenUsage(input=turn.input_tokens, output=turn.output_tokens)
    cost = None if turn.cost is None else float(turn.cost)
    return phrases.usage_phrase(tokens, cost) if any(tokens.values()) else ""


@register.filter
def drawn_for(positions: shape.PositionMap, seats: Iterable[Seat]) -> SafeString:
    return position_map_svg(positions, {seat.number: hue_of(seat.councilor_id) for seat in seats})


@lru_cache(maxsize=512)
def _finished_words(text: str, citations: str, discussion_id: str) -> SafeString:
    return render_markdown(text, json.loads(citations), partial(_cited_lines, discussion_id))


def _cited_lines(discussion_id: str, citation: Citation) -> str:
    page, line = reverse("discussions:source", args=[discussion_id]), citation["line"]
    query = urlencode({"name": citation["source"], "line": line, "end": citation["end_line"]})
    return f"{page}?{query}#L{line}"
