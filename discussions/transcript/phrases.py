"""Plain sentences that the exports, the pages and the terminal share."""

from collections.abc import Iterator
from datetime import datetime

from django.template.defaultfilters import filesizeformat, pluralize
from django.utils.text import Truncator

from discussions.formats.registry import FORMATS
from discussions.formats.values import Kind, TurnStatus
from discussions.models import Status
from discussions.transcript import shape

ONE_MODEL = "Every seat ran on the same model, so their agreement is not independent."
NO_BALLOTS = "No valid ballot was cast, so there is no ranking."
SCORE = "The score is the share of its pairings with other answers that an answer won."
UNVERIFIED = "Not verified: no supporting quotation was found in their later turns."
UNFINISHED: dict[str, str] = {
    Status.QUEUED: "This discussion is waiting to run.",
    Status.RUNNING: "This discussion is still running.",
    Status.STOPPED: "This discussion was stopped before its end.",
    Status.INTERRUPTED: "This discussion was interrupted before its end.",
    Status.FAILED: "This discussion failed.",
}


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{pluralize(number)}"


def dollars(cost: float) -> str:
    if 0 < cost < 0.0001:
        return "under $0.0001"
    return f"${cost:,.4f}" if 0 < cost < 0.1 else f"${cost:,.2f}"


def usage_phrase(tokens: shape.TokenUsage, cost: float | None, known: float = 0) -> str:
    """`known` is the part that has a price, when the whole `cost` is unknown."""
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


def byline(document: shape.Document) -> str:
    format = FORMATS[document["mode"]]
    facts = [format.label, counted(len(document["councilors"]), "councilor")]
    if not format.rounds:
        facts.append(counted(document["rounds"], "round"))
    started = datetime.fromisoformat(document["startedAt"])
    facts.append(f"{started.day} {started:%B %Y, %H:%M} UTC")
    if earlier := document["continuedFrom"]:
        facts.append(f"follows {earlier}")
    return " · ".join(facts)


def voice(speaker: shape.Councilor | shape.Turn) -> str:
    return "/".join(filter(None, (speaker["backend"], speaker["model"])))


def call_phrase(turn: shape.Turn) -> str:
    if turn["kind"] == Kind.INTERJECTION:
        return "Interjection"
    return " · ".join(filter(None, (voice(turn), usage_phrase(turn["tokenUsage"], turn["cost"]))))


def step_name(turn: shape.Turn) -> str:
    if turn["kind"] == Kind.SPEECH:
        return f"{turn['councilorName']} in round {turn['round']}"
    if turn["kind"] == Kind.BALLOT:
        return f"The ballot of {turn['councilorName']}"
    if turn["kind"] == Kind.ROUND_SUMMARY:
        return f"The summary of round {turn['round']}"
    return f"The {turn['kind'].replace('_', ' ')}"


def source_phrase(source: shape.Source) -> str:
    facts = [filesizeformat(source["bytes"])]
    if source["kind"] != "image":
        facts.append(f"{counted(source['characters'], 'character')} read")
    if source["fetchedByScholar"]:
        facts.append("fetched by the Scholar")
    return ", ".join(facts)


def place(citation: shape.Citation) -> str:
    last = f"-{citation['endLine']}" if citation["endLine"] > citation["line"] else ""
    return f"{citation['source']}:{citation['line']}{last}"


def caveats(document: shape.Document) -> Iterator[str]:
    """What a reader should know before trusting the conclusion."""
    if state := UNFINISHED.get(document["status"]):
        yield f"{state} {document['stopReason'] or ''}".strip()
    failures: dict[str, list[str]] = {}
    for turn in (*document["turns"], *document["proceedings"]):
        if turn["status"] == TurnStatus.FAILED and not Kind(turn["kind"]).is_extra:
            failures.setdefault(turn["error"], []).append(step_name(turn))
    for error, steps in failures.items():
        yield f"{', '.join(steps)} failed: {error}"
    for seat in (*document["councilors"], document["secretary"]):
        if seat and "standsInFor" in seat:
            yield f"{seat['name']}: {voice(seat)} stood in for {seat['standsInFor']} (no key)."
    if document["verdict"]:
        yield from (f"A rule was missed. {miss}" for miss in document["verdict"]["misses"])
    for picture in document["infographicDetails"]:
        if picture["error"]:
            yield f"An infographic failed: {picture['error']}"
