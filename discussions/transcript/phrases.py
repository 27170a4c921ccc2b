"""Plain sentences that the exports, the pages and the terminal share."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from django.template.defaultfilters import filesizeformat
from django.utils.text import Truncator

from councillib.text import counted as counted
from discussions.access import BLIND
from discussions.formats.registry import ALL_FORMATS
from discussions.formats.values import Format, Kind, TurnStatus
from discussions.models import Status
from discussions.models.discussion import ACTIVE
from discussions.transcript import outline, shape
from settings_app.backends.catalog import with_reason

ONE_MODEL = "Every seat ran on the same model, so their agreement is not independent."
NO_BALLOTS = "No valid ballot was cast, so there is no ranking."
SCORE = "The score is the share of its pairings with other answers that an answer won."
UNVERIFIED = "Not verified: no supporting quotation was found in their later turns."
TEAM_GOES_TOO = "Its decision, and the team's views and comments, go too."
FOLLOW_UPS_KEEP = (
    "Its follow-ups stay. Each keeps its own turns, which may quote this one, its seats and its "
    "own files. It forgets this one's question, conclusion and sources."
)
BETTER_MODELS = "set ANTHROPIC_API_KEY, OPENAI_API_KEY or GOOGLE_API_KEY, or start Ollama"
UNFINISHED: dict[str, str] = {
    Status.QUEUED: "This discussion is waiting to run.",
    Status.RUNNING: "This discussion is still running.",
    Status.STOPPED: "This discussion was stopped before its end.",
    Status.INTERRUPTED: "This discussion was interrupted before its end.",
    Status.FAILED: "This discussion failed.",
}


def dollars(cost: float) -> str:
    if 0 < cost < 0.0001:
        return "under $0.0001"
    return f"${cost:,.4f}" if 0 < cost < 0.1 else f"${cost:,.2f}"


def usage_phrase(tokens: shape.TokenUsage, cost: float | None, known: float = 0) -> str:
    """Words tokens and cost. `known` is the part with a price, if the whole is unknown."""
    if cost is not None:
        price = dollars(cost)
    else:
        price = f"{dollars(known)} plus calls of unknown price" if known else "cost unknown"
    # Imported files count no tokens for the secretary, and some servers count none at all.
    if not (tokens["input"] or tokens["output"]):
        return price
    return f"{tokens['input']:,} tokens in, {tokens['output']:,} out · {price}"


def total_phrase(document: shape.Document) -> str:
    return usage_phrase(document["totalTokenUsage"], document["totalCost"], document["knownCost"])


def heading(document: shape.Document) -> str:
    return document["title"] or Truncator(" ".join(document["topic"][:400].split())).chars(80)


def rounds_phrase(
    format: Format, planned: int, status: str, turns: Iterable[outline.AnyTurn]
) -> str:
    """Says how many rounds there are or, once it has ended, were. Some formats have no number."""
    if format.rounds:
        return ""
    held = planned if status in ACTIVE else outline.rounds_held(turns)
    if format.recommends and status in (*ACTIVE, Status.COMPLETE):
        return f"{'up to ' * (status in ACTIVE and held > 1)}{counted(held, 'round')}"
    return f"{held} of {counted(planned, 'round')}" if held < planned else counted(held, "round")


def byline(document: shape.Document) -> str:
    format = ALL_FORMATS[document["mode"]]
    started = datetime.fromisoformat(document["startedAt"])
    facts = [
        format.label,
        counted(len(document["councilors"]), "councilor"),
        rounds_phrase(format, document["rounds"], document["status"], document["turns"]),
        f"{started.day} {started:%B %Y, %H:%M} UTC",
        document["continuedFrom"] and f"follows {document['continuedFrom']}",
        document.get("marking"),
    ]
    return " · ".join(filter(None, facts))


def voice(speaker: shape.Councilor | shape.Turn) -> str:
    return "/".join(filter(None, (speaker["backend"], speaker["model"])))


def stood_in_for(wanted: str) -> str:
    return with_reason(wanted, " (no key)")


def call_phrase(turn: shape.Turn) -> str:
    if Kind(turn["kind"]).is_typed:
        return turn["kind"].capitalize()
    return " · ".join(filter(None, (voice(turn), usage_phrase(turn["tokenUsage"], turn["cost"]))))


def step_name(turn: outline.AnyTurn) -> str:
    kind, number, _, name, _ = outline.facts(turn)
    if kind == Kind.SPEECH:
        return f"{name} in round {number}"
    if kind == Kind.BALLOT:
        return f"The ballot of {name}"
    if kind == Kind.ROUND_SUMMARY:
        return f"The summary of round {number}"
    return f"The {kind.replace('_', ' ')}"


def not_found(citation: Mapping[str, Any]) -> str:
    return f"Not found: {citation['text']} ({citation['problem']})"


def source_phrase(source: shape.Source) -> str:
    facts = [filesizeformat(source["bytes"])]
    if source["kind"] != "image":
        facts.append(f"{counted(source['characters'], 'character')} read")
    if source["fetchedByScholar"]:
        facts.append("fetched by a councilor")
    return ", ".join(facts)


def place(citation: shape.Citation) -> str:
    last = f"-{citation['endLine']}" if citation["endLine"] > citation["line"] else ""
    return f"{citation['source']}:{citation['line']}{last}"


def caveats(document: shape.Document) -> Iterator[str]:
    """Yields what a reader should know before trusting the conclusion."""
    if document["blind"]:
        yield BLIND
    if state := UNFINISHED.get(document["status"]):
        yield f"{state} {document['stopReason'] or ''}".strip()
    yield from _failures(outline.all_turns(document))
    for seat in (*document["councilors"], document["secretary"]):
        if seat and "standsInFor" in seat:
            yield f"{seat['name']}: {voice(seat)} stood in for {stood_in_for(seat['standsInFor'])}."
    if document["verdict"]:
        yield from (f"A rule was missed. {miss}" for miss in document["verdict"]["misses"])
    elif document["recommendation"]:
        yield from (f"A rule was missed. {miss}" for miss in document["recommendation"]["misses"])
    for picture in document["infographicDetails"]:
        if picture["error"]:
            yield f"An infographic failed: {picture['error']}"


def _failures(turns: Iterable[shape.Turn]) -> Iterator[str]:
    failures: dict[str, list[str]] = {}
    for turn in turns:
        if turn["status"] == TurnStatus.FAILED and not Kind(turn["kind"]).is_extra:
            failures.setdefault(turn["error"], []).append(step_name(turn))
        elif "outdated" in turn:
            yield f"{step_name(turn)} is out of date. {turn['outdated']}"
    for error, steps in failures.items():
        yield f"{', '.join(steps)} failed: {error}"


def estimate(cost: Mapping[str, Any]) -> str:
    """Words the `estimate` of a dry run."""
    parts = [f"{dollars(cost['low'])} to {dollars(cost['high'])}"]
    if unpriced := ", ".join(cost["unpriced"]):
        parts = [*parts[: bool(cost["high"])], f"an unknown price for {unpriced}"]
    elif not cost["high"]:
        parts = ["free"]
    return f"Estimate: up to {counted(cost['calls'], 'call')}, {' plus '.join(parts)}."
