"""A discussion's conclusion and caveats, for a program that is not shown the transcript."""

from django.utils.text import Truncator

from discussions.exports.markdown import (
    position_map_markdown,
    ranking_markdown,
    recommendation_markdown,
)
from discussions.transcript import result
from discussions.transcript.document import Document

MOST_CAVEATS, CAVEAT_CHARACTERS = 20, 600
BUILT_IN_CAVEAT = "The small built-in model spoke. It invents facts: do not decide on its word."


def markdown(whole: Document, words: str) -> str:
    """Returns the chair's words, amid what code counted of who stood where."""
    blocks = [recommendation_markdown(whole), words]
    if ranking := whole["ranking"]:
        blocks += ["## Ranking", ranking_markdown(ranking)]
    if positions := whole["positionMap"]:
        blocks += ["## Position map", position_map_markdown(positions)]
    return result.marked(whole, "\n\n".join(filter(None, blocks)))


def caveats(whole: Document) -> list[str]:
    built_in = any(seat["backend"] == "local" for seat in whole["councilors"])
    lines = [BUILT_IN_CAVEAT] if built_in else []
    lines += [*result.warnings(whole), *whole["notices"]]
    shown = [Truncator(line).chars(CAVEAT_CHARACTERS) for line in lines[:MOST_CAVEATS]]
    if more := len(lines) - len(shown):
        shown.append(f"The transcript has {more} more.")
    return shown
