"""The Markdown export, and the tables that the terminal shows too."""

from collections.abc import Iterable, Iterator, Sequence

from discussions.exports.inert import inert, literal, typed
from discussions.formats.position_map import Stance
from discussions.formats.registry import ALL_FORMATS
from discussions.formats.values import Kind, TurnStatus
from discussions.transcript import (
    change_findings,
    decision,
    outline,
    phrases,
    recommendation,
    shape,
)


def as_markdown(document: shape.Document, pictures: Sequence[str] = ()) -> str:
    """Returns the export. `pictures` names the infographics' files, if they lie beside it."""
    return "\n\n".join(blocks(document, pictures)) + "\n"


def blocks(document: shape.Document, pictures: Sequence[str] = ()) -> list[str]:
    parts = [
        f"# {literal(phrases.heading(document))}",
        f"*{literal(phrases.byline(document))}*",
        *_follows(document),
        "## Question",
        typed(document["topic"]),
        *_result(document),
        *(f"![Infographic]({name})" for name in pictures),
        *_council(document),
        *_transcript(document),
        *_sources(document),
        "## Cost",
        _table(["Call", "Model", "Usage"], map(_cost_row, _calls(document))),
        f"**Total:** {phrases.total_phrase(document)}",
        f"*Discussion {document['id']}, {document['status']}.*",
    ]
    return list(filter(None, parts))


def recommendation_markdown(document: shape.Document) -> str:
    """Returns what code read and counted, to stand above the chair's words."""
    if not (card := recommendation.card_in(document)):
        return ""
    facts = _bullets(filter(None, [card.tally, *card.cautions]))
    findings = "\n".join(_finding(*each) for each in enumerate(card.findings, 1))
    parts = [f"**{literal(card.headline)}**", facts, findings and f"### {change_findings.HEADING}"]
    return "\n\n".join(filter(None, [*parts, findings]))


def _finding(number: int, row: change_findings.Row) -> str:
    lead = literal(f"{row.severity.capitalize()} {row.place}")
    return f"{number}. **{lead}** {literal(row.text)} *{literal(f'{row.support} {row.caution}')}*"


def ranking_markdown(ranking: shape.Ranking) -> str:
    rows = [
        (str(s["place"]), s["name"], f"{s['score']}%", str(s["firstPlaces"]), str(s["ballots"]))
        for s in ranking["standings"]
    ]
    table = _table(["Place", "Councilor", "Score", "First places", "Ballots"], rows)
    parts = [table, phrases.SCORE] if rows else [phrases.NO_BALLOTS]
    if ranking["abstained"]:
        parts.append(f"Abstained: {literal(', '.join(ranking['abstained']))}.")
    return "\n\n".join(parts)


def position_map_markdown(positions: shape.PositionMap) -> str:
    if positions["error"]:
        return f"The position map could not be made: {literal(positions['error'])}"
    stances = [(s["name"], s["first"], s["last"], _move(s)) for s in positions["stances"]]
    stances += [
        (p["name"], p["first"], p["last"], "From the team") for p in positions.get("people", ())
    ]
    tally = [(t["option"], str(t["first"]), str(t["last"])) for t in positions["tally"]]
    parts = [
        _table(["Councilor", "First", "Last", "Move"], stances),
        _table(["Option", "At first", "At last"], tally),
    ]
    if positions["unplaced"]:
        parts.append(f"Could not be placed: {literal(', '.join(positions['unplaced']))}.")
    if positions["oneModel"]:
        parts.append(phrases.ONE_MODEL)
    return "\n\n".join(parts)


def _move(stance: Stance) -> str:
    if stance.get("once"):
        return "Spoke once"
    if stance["first"] == stance["last"]:
        return "Held"
    if stance["verified"] and not stance["quote"]:
        return "Moved"
    return f"“{stance['quote']}”" if stance["verified"] else phrases.UNVERIFIED


def _follows(document: shape.Document) -> Iterator[str]:
    if earlier := document["follows"]:
        yield from ("## Earlier question", typed(earlier["topic"]))
        if earlier["summary"]:
            yield from ("## Earlier conclusion", inert(earlier["summary"]))


def _result(document: shape.Document) -> Iterator[str]:
    if caveats := _bullets(phrases.caveats(document)):
        yield from ("## Read this first", caveats)
    if decided := decision.decided_in(document):
        yield "## The decision"
        yield from (_labelled(label, text) for label, text in decided.items())
    if conclusion := outline.conclusion(document["proceedings"]):
        yield f"## {ALL_FORMATS[document['mode']].conclusion_name}"
        yield recommendation_markdown(document)
        yield from _turn(conclusion)
    if ranking := document["ranking"]:
        yield from ("## Ranking", ranking_markdown(ranking))
    if positions := document["positionMap"]:
        yield from ("## Position map", position_map_markdown(positions))


def _labelled(label: str, text: str) -> str:
    return f"**{label}:**\n\n{typed(text)}" if "\n" in text else f"**{label}:** {literal(text)}"


def _council(document: shape.Document) -> Iterator[str]:
    yield "## Council"
    rows = ((c["name"], c["description"], phrases.voice(c)) for c in document["councilors"])
    yield _table(["Councilor", "Description", "Model"], rows)
    if document["notices"]:
        yield from ("## Notices", _bullets(document["notices"]))


def _sources(document: shape.Document) -> Iterator[str]:
    if document["sources"]:
        yield "## Sources"
        yield _bullets(f"{s['name']} ({phrases.source_phrase(s)})" for s in document["sources"])


def _transcript(document: shape.Document) -> Iterator[str]:
    for section in outline.sections(outline.all_turns(document), ALL_FORMATS[document["mode"]]):
        yield f"## {section.heading}"
        for turn in section.turns:
            yield f"### {literal(outline.speaker(turn))}"
            yield from _turn(turn)


def _turn(turn: shape.Turn) -> Iterator[str]:
    for call in turn["toolCalls"]:
        yield _bullets([f"Tool: {call['summary']}"])
        yield from (typed(call.get("query", "")), typed(call.get("result", "")))
    yield f"*{literal(phrases.voice(turn) or phrases.call_phrase(turn))}*"
    if turn["status"] != TurnStatus.COMPLETE:
        yield f"> **Not complete.** {literal(turn['error'])}"
    if "outdated" in turn:
        yield f"> **Out of date.** {literal(turn['outdated'])}"
    yield (typed if Kind(turn["kind"]).is_typed else inert)(turn["content"])
    if turn["citations"]:
        yield from ("Citations, checked by code:", "\n".join(map(_citation, turn["citations"])))
    yield "\n>\n".join(f"> Note: {literal(note)}" for note in turn["notes"])


def _citation(citation: shape.Citation) -> str:
    if citation["found"]:
        place, words = literal(phrases.place(citation)), literal(citation["text"])
        return f"- Found: {place}" if words == place else f"- Found at {place}: {words}"
    return f"- **Not found:** {literal(citation['text'])} ({literal(citation['problem'])})"


def _calls(document: shape.Document) -> list[shape.Turn]:
    return [turn for turn in outline.all_turns(document) if not Kind(turn["kind"]).is_typed]


def _cost_row(turn: shape.Turn) -> tuple[str, str, str]:
    state = "" if turn["status"] == TurnStatus.COMPLETE else f" ({turn['status']})"
    usage = phrases.usage_phrase(turn["tokenUsage"], turn["cost"])
    return phrases.step_name(turn) + state, phrases.voice(turn), usage


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {literal(line)}" for line in lines)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *([literal(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
