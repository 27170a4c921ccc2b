"""Did the debate change anything? A model reads the stances; code checks and counts them."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NotRequired

# On Python 3.11 pydantic, which describes these for the API, reads only this TypedDict.
from typing_extensions import TypedDict

from councillib.structured import TEXT, items_in, list_of, one_of, read_object, record, text_in
from discussions.evidence.citations import contains_quote
from discussions.formats.values import Checked, Said, Task

MOST_OPTIONS = 12
LONGEST_OPTION = 80


class Stance(TypedDict):
    seat: int | None
    name: str
    first: str
    last: str
    # For a move: the councilor's words, and whether code found them in a later turn of theirs.
    quote: str
    verified: bool
    # They spoke once, so can neither have held nor moved.
    once: NotRequired[bool]


class Tally(TypedDict):
    option: str
    first: int
    last: int


def task(speeches: Sequence[Said]) -> Task | None:
    """Nothing to map unless several councilors spoke, in more than one round."""
    names = list(dict.fromkeys(turn.name for turn in speeches))
    if len(names) < 2 or len({turn.round for turn in speeches}) < 2:
        return None
    form = (
        'Reply with JSON only: {"options": […], "stances": [{"councilor": "…", "first": "…", '
        '"last": "…", "quote": "…"}]}.'
    )
    stance = record(councilor=one_of(names), first=TEXT, last=TEXT, quote=TEXT)
    return Task(
        instruction=(
            "Map the positions. List the distinct answers that were argued, at most five, each in "
            "at most six words. If all gave the same answer, list only that one: differences of "
            "wording or emphasis are not positions. For every councilor give the option that they "
            "held in their first turn and in their last, spelled exactly as listed. If the two "
            "differ, copy word for word one sentence from a later turn of theirs that shows the "
            f"move; otherwise leave the quote empty. {form}"
        ),
        # A small model guesses at who held what, and a tally of guesses would look like a finding.
        brief="",
        tokens=1_500,
        schema=record(options=list_of(TEXT), stances=list_of(stance)),
        check=partial(_read, speeches),
        ask_again_on_miss=False,
    )


def _read(speeches: Sequence[Said], text: str) -> Checked:
    answer = read_object(text)
    listed = map(_option, items_in(answer.get("options"))[:MOST_OPTIONS])
    options = {option.casefold(): option for option in listed if option}
    given = {
        text_in(s.get("councilor")): s
        for s in items_in(answer.get("stances"))
        if isinstance(s, dict)
    }
    turns: dict[str, list[Said]] = {}
    for turn in speeches:
        turns.setdefault(turn.name, []).append(turn)
    read = {name: _stance(given.get(name, {}), own, options) for name, own in turns.items()}
    stances = [stance for stance in read.values() if stance]
    if not stances:
        return Checked("", misses=("The secretary's position map could not be read.",))
    tally = [
        Tally(
            option=option,
            first=sum(stance["first"] == option for stance in stances),
            last=sum(stance["last"] == option for stance in stances),
        )
        for option in options.values()
    ]
    unplaced = [name for name, stance in read.items() if not stance]
    return Checked("", {"tally": tally, "stances": stances, "unplaced": unplaced})


def _stance(given: Mapping[str, Any], own: list[Said], options: Mapping[str, str]) -> Stance | None:
    first, last = (options.get(_option(given.get(end)).casefold()) for end in ("first", "last"))
    if not first or not last:
        return None
    last = last if own[1:] else first
    quote = text_in(given.get("quote")) if first != last else ""
    verified = bool(quote) and any(contains_quote(turn.text, quote) for turn in own[1:])
    return Stance(
        seat=own[0].seat,
        name=own[0].name,
        first=first,
        last=last,
        quote=quote,
        verified=verified,
    )


def _option(value: object) -> str:
    return text_in(value)[:LONGEST_OPTION]
