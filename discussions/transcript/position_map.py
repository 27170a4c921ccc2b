"""Draws the position map: a band for each option, and a line for each councilor."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate
from unicodedata import east_asian_width

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from discussions.formats.position_map import Stance
from discussions.transcript import shape

WIDTH, LEFT, RIGHT = 440, 150, 290
TOP, HEADING, ROW, PADDING, GAP = 26, 32, 24, 6, 6
# Seats are numbered from 1.
PERSON = 0
# In widths of a Latin letter.
NAME_ROOM, OPTION_ROOM = 19, 48


@dataclass(frozen=True)
class Band:
    option: str
    label: str
    first: int
    last: int
    y: int
    height: int


@dataclass(frozen=True)
class Line:
    name: str
    label: str
    hue: int | None
    first_y: int
    last_y: int
    moved: bool
    unverified: bool
    is_person: bool


def position_map_svg(positions: shape.PositionMap, hues: Mapping[int, int]) -> SafeString:
    """Draws the map, or nothing if it failed. `hues` gives each seat's number its colour."""
    if positions["error"]:
        return SafeString("")
    stances = [*positions["stances"], *map(_as_stance, positions.get("people", ()))]
    weights = [1] * len(positions["stances"]) + [p["count"] for p in positions.get("people", ())]
    options = [each["option"] for each in positions["tally"]]
    bands, y = {}, TOP
    for option in dict.fromkeys([*options, *(o for s in stances for o in (s["first"], s["last"]))]):
        first = [n for n, each in zip(weights, stances, strict=True) if each["first"] == option]
        last = [n for n, each in zip(weights, stances, strict=True) if each["last"] == option]
        height = HEADING + ROW * max(len(first), len(last)) + PADDING
        bands[option] = Band(option, _fitted(option, OPTION_ROOM), sum(first), sum(last), y, height)
        y += height + GAP
    firsts = {option: band.y + HEADING + ROW // 2 for option, band in bands.items()}
    lasts, lines = dict(firsts), []
    # Those who held come first, so that their lines run straight.
    for stance in sorted(stances, key=lambda each: each["first"] != each["last"]):
        moved = stance["first"] != stance["last"] and not stance.get("once")
        lines.append(
            Line(
                name=stance["name"],
                label=_fitted(stance["name"], NAME_ROOM),
                hue=hues.get(stance["seat"] or 0),
                first_y=firsts[stance["first"]],
                last_y=lasts[stance["last"]],
                moved=moved,
                unverified=moved and not stance["verified"],
                is_person=stance["seat"] == PERSON,
            )
        )
        firsts[stance["first"]] += ROW
        lasts[stance["last"]] += ROW
    frame = {"width": WIDTH, "height": y, "left": LEFT, "right": RIGHT, "middle": WIDTH // 2}
    context = {"bands": bands.values(), "lines": lines, "stances": stances, **frame}
    return SafeString(render_to_string("exports/position_map.svg", context))


def _as_stance(person: shape.PersonStance) -> Stance:
    name, first, last = person["name"], person["first"], person["last"]
    return Stance(seat=PERSON, name=name, first=first, last=last, quote="", verified=True)


def _fitted(text: str, room: int) -> str:
    """Shortens the text, since SVG neither wraps nor clips it."""
    widths = accumulate(
        2 if east_asian_width(letter) in "WF" or letter in "MW" else 1.3 if letter.isupper() else 1
        for letter in text
    )
    fits = sum(width <= room for width in widths)
    return text if fits == len(text) else text[: fits - 1].rstrip() + "…"
