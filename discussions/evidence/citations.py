"""Checking what a turn cites against what the sources say."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import islice

from councillib.documents.source import Source
from discussions.evidence.attribution import Attribution
from discussions.evidence.matching import Haystack, Needle, Window, contains_quote, windows_of
from discussions.evidence.quotations import Quotation, paragraphs_in, quotations_in
from discussions.evidence.references import Reference, References

__all__ = ["UNSAID", "Citation", "check_citations", "contains_quote"]

# For one turn. Each quotation is a scan of the sources.
MOST_QUOTATIONS = 100
MOST_REFERENCES = 300
UNSAID = "No source says this."

_LONGEST_GAP = 60
# What may stand between a quotation and the reference that it is attributed to.
_LEADS_IN = re.compile(r"[^\w.!?;|]*+(?:\w++[^\w.!?;|]*+){0,5}")
_FOLLOWS = re.compile(r"(?:[^\w.!?;]|\.(?= ?[(\[]))*+(?:(?:in|at|on|from|see|source)\W*+)?", re.I)
_DISTANCING = re.compile(r"\b(?!(?:says|reads|states|in|at|on|of|from)\b)\w")

Place = tuple[str, int, int]


@dataclass(frozen=True)
class Citation:
    """`text` is the turn's text from `start` to `end`. `problem` says why it was not found."""

    start: int
    end: int
    text: str
    found: bool
    source: str = ""
    line: int = 0
    end_line: int = 0
    problem: str = ""


def check_citations(
    text: str, sources: Sequence[Source], also_said: Sequence[str]
) -> list[Citation]:
    """In order and never overlapping. Blocks while it scans the sources."""
    references, quotations = _cited(text, sources)
    needles = {quote: Needle(text[quote.start : quote.end]) for quote in quotations}
    beside = {quote: _neighbours(text, quote, references) for quote in quotations}
    places, confirmed = _confirm(needles, beside, sources)
    astray = {quote: needle for quote, needle in needles.items() if quote not in places}
    places |= _search(astray, sources)

    said = [Haystack(each) for each in also_said]
    attribution = Attribution(text, sources)
    contradicted = set()
    for quote, needle in astray.items():
        claims = [(each, gap) for each, gap in beside[quote] if each.start not in confirmed]
        voice = attribution.voice(quote)
        if voice == "own":
            claims = []
        if quote not in places and any(any(needle.lines_in(each)) for each in said):
            quotations.remove(quote)
            # 'a.py:3 contradicts "…"' does not claim that another speaker's words are in the file.
            claims = [(each, gap) for each, gap in claims if not _DISTANCING.search(gap)]
        elif quote not in places and voice != "source" and (voice or not beside[quote]):
            quotations.remove(quote)
        if claims:
            contradicted.add(claims[0][0].start)

    citations = [_citation(text, q, places.get(q), UNSAID) for q in quotations]
    for each in references:
        if citation := _check(
            text, each, confirmed.get(each.start, ""), each.start in contradicted
        ):
            citations.append(citation)
    return sorted(citations, key=lambda citation: citation.start)


def _cited(text: str, sources: Sequence[Source]) -> tuple[list[Reference], list[Quotation]]:
    finder = References(text, sources)
    references: list[Reference] = []
    quotations: list[Quotation] = []
    for paragraph in paragraphs_in(text):
        named = list(islice(finder.between(paragraph.start, paragraph.end), MOST_REFERENCES))
        quoted = quotations_in(text, paragraph, [(each.start, each.end) for each in named])
        # A reference inside a quotation is part of what is quoted.
        taken = {at for quote in quoted for at in range(quote.start, quote.end)}
        references += [each for each in named if taken.isdisjoint(range(each.start, each.end))]
        quotations += quoted
        if len(references) >= MOST_REFERENCES:
            break
    return references[:MOST_REFERENCES], quotations[:MOST_QUOTATIONS]


def _neighbours(
    text: str, quote: Quotation, references: list[Reference]
) -> list[tuple[Reference, str]]:
    """The references that the quotation may be attributed to, nearest first, with the gaps."""
    at = bisect_left(references, quote.start, key=lambda reference: reference.start)
    sides = [(r, r.end, quote.start, _LEADS_IN) for r in references[max(at - 1, 0) : at]]
    sides += [(r, quote.end, r.start, _FOLLOWS) for r in references[at : at + 1]]
    found = [
        (reference, gap)
        for reference, start, end, joins in sides
        if end - start <= _LONGEST_GAP
        and joins.fullmatch(gap := _without(reference.name, text[start:end]))
        and ("\n" not in gap or _reaches_across_lines(quote, gap, leads_in=joins is _LEADS_IN))
    ]
    return sorted(found, key=lambda neighbour: len(neighbour[1]))


def _without(name: str, gap: str) -> str:
    """In "page 4 of plan.pdf says", the name's dot does not end a sentence."""
    return gap.replace(name, "") if name else gap


def _reaches_across_lines(quote: Quotation, gap: str, *, leads_in: bool) -> bool:
    if leads_in:
        return quote.is_block or gap.partition("\n")[0].rstrip(" *").endswith(":")
    return bool(re.search(r"[(—–]|--|source", gap, re.IGNORECASE))


def _confirm(
    needles: dict[Quotation, Needle],
    beside: dict[Quotation, list[tuple[Reference, str]]],
    sources: Sequence[Source],
) -> tuple[dict[Quotation, Place], dict[int, str]]:
    """The quotations that are where they are said to be, and the source for each such reference."""
    texts = {source.name: source.text for source in sources}
    windows = cache(lambda name: windows_of(texts[name]))
    haystack = lru_cache(maxsize=2)(lambda name, window: _haystack(texts[name], window))
    places, confirmed = {}, {}
    for quote, needle in needles.items():
        for reference, _ in beside[quote]:
            for name, (start, end) in reference.places.items():
                near = (w for w in windows(name) if w.line <= end and start <= w.end_line)
                for first, last in (at for w in near for at in needle.lines_in(haystack(name, w))):
                    if first <= end and start <= last:
                        places[quote] = name, first, last
                        confirmed[reference.start] = name
                        break
    return places, confirmed


def _search(needles: dict[Quotation, Needle], sources: Sequence[Source]) -> dict[Quotation, Place]:
    """Where each quotation first occurs, in one pass over the sources."""
    places: dict[Quotation, Place] = {}
    for source, window in ((each, w) for each in sources for w in windows_of(each.text)):
        if len(places) == len(needles):
            break
        haystack = _haystack(source.text, window)
        for quote, needle in needles.items():
            if quote not in places and (lines := next(needle.lines_in(haystack), None)):
                places[quote] = source.name, *lines
    return places


def _haystack(text: str, window: Window) -> Haystack:
    return Haystack(text[window.start : window.end], window.line)


def _check(
    text: str, reference: Reference, confirmed_in: str, contradicted: bool
) -> Citation | None:
    names = [confirmed_in] if confirmed_in else list(reference.places)
    if not names:
        problem = reference.problem
    elif contradicted:
        problem = "The quotation beside this is not at that place."
    elif len(names) == 1:
        return _citation(text, reference, (names[0], *reference.places[names[0]]), "")
    elif reference.is_vague:
        return None
    else:
        problem = f"Several sources are called {reference.name}."
    return _citation(text, reference, None, problem)


def _citation(
    text: str, span: Quotation | Reference, place: Place | None, problem: str
) -> Citation:
    words = text[span.start : span.end]
    if place:
        return Citation(span.start, span.end, words, True, *place)
    return Citation(span.start, span.end, words, False, problem=problem)
