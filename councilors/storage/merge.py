"""Merges two edits of one text: frontmatter by field, the rest by line. Pure: no files, no Django.

Git's own merge is not used, because it counts changes to neighbouring lines as a clash.
"""

import difflib
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from operator import itemgetter
from typing import Generic, Literal, NamedTuple, TypeVar

from councillib.errors import CouncilError
from councilors.storage import about

Side = Literal["mine", "theirs"]
T = TypeVar("T")
# A changed stretch of more lines than this, none of them unique, counts as one change.
LONGEST_COMPARED = 500


@dataclass(frozen=True)
class Outcomes(Generic[T]):
    """The result of a merge for each side that might win where the two clash."""

    mine: T
    theirs: T

    @property
    def clash(self) -> bool:
        return self.mine != self.theirs

    def preferring(self, side: Side) -> T:
        return self.mine if side == "mine" else self.theirs


class _Change(NamedTuple):
    """Lines that replace `base[start:end]`."""

    start: int
    end: int
    lines: list[str]
    side: Side


def whole(base: T, mine: T, theirs: T) -> Outcomes[T]:
    """Merges a value that has no parts."""
    return Outcomes(theirs if mine == base else mine, mine if theirs == base else theirs)


def text(base: str, mine: str, theirs: str, *, is_about: bool) -> Outcomes[str]:
    """Merges a file. An empty `base` is one that is not known, so any difference is a clash."""
    undivided = whole(base, mine, theirs)
    if not base or not undivided.clash:
        return undivided
    sides = [about.unix_lines(side) for side in (base, mine, theirs)]
    merged = _about(*sides) if is_about and all(map(_is_sound, sides)) else _lines(*sides)
    results = (merged.mine, merged.theirs)
    if is_about and all(map(_is_sound, sides[1:])) and not all(map(_is_sound, results)):
        return undivided
    return Outcomes(*(about.with_line_endings_of(theirs, result) for result in results))


def _is_sound(text: str) -> bool:
    try:
        about.parse(text)
    except CouncilError:
        return False
    return True


def _about(base: str, mine: str, theirs: str) -> Outcomes[str]:
    heads = [_numbered(about.pieces(side)) for side in (base, mine, theirs)]
    merged = [whole(*(head.get(key, "") for head in heads)) for key in _order(*heads[1:])]
    merged.append(_lines(*map(about.body_of, (base, mine, theirs))))
    return _joined(merged)


def _numbered(pieces: list[tuple[str, str]]) -> dict[tuple[str, int], str]:
    """Tells apart pieces of one name, such as blank lines."""
    seen: Counter[str] = Counter()
    numbered = {}
    for name, piece in pieces:
        seen[name] += 1
        numbered[name, seen[name]] = piece
    return numbered


def _order(mine: dict[T, str], theirs: dict[T, str]) -> list[T]:
    """Their order, with each key that only mine has after the key that it follows there."""
    followers: dict[T, list[T]] = {key: [] for key in theirs}
    anchor = next(iter(theirs))
    for key in mine:
        if key in theirs:
            anchor = key
        else:
            followers[anchor].append(key)
    return [each for key in theirs for each in (key, *followers[key])]


def _lines(base: str, mine: str, theirs: str) -> Outcomes[str]:
    # Every line gets an ending, so that a last line equals the same line further up.
    old, *new = ([f"{line}\n" for line in side.split("\n")] for side in (base, mine, theirs))
    changes = sorted([*_changes(old, new[0], "mine"), *_changes(old, new[1], "theirs")])
    merged, done = [], 0
    for group in _overlapping(changes):
        start, end = group[0].start, max(change.end for change in group)
        kept = "".join(old[done:start])
        sides = (_applied(old, start, end, group, side) for side in ("mine", "theirs"))
        merged += [Outcomes(kept, kept), whole("".join(old[start:end]), *sides)]
        done = end
    rest, joined = "".join(old[done:]), _joined(merged)
    return Outcomes((joined.mine + rest)[:-1], (joined.theirs + rest)[:-1])


def _changes(old: list[str], new: list[str], side: Side) -> Iterator[_Change]:
    """Compares only the stretches between anchors, since difflib's time grows as a square."""
    bounds = [(-1, -1), *_anchors(old, new), (len(old), len(new))]
    for (top, new_top), (bottom, new_bottom) in pairwise(bounds):
        before, after = old[top + 1 : bottom], new[new_top + 1 : new_bottom]
        if before == after:
            continue
        if len(before) * len(after) > LONGEST_COMPARED**2:
            yield _Change(top + 1, bottom, after, side)
            continue
        matcher = difflib.SequenceMatcher(None, before, after)
        for kind, start, end, first, last in matcher.get_opcodes():
            if kind == "replace" and end - start == last - first:
                for number, line in enumerate(after[first:last], top + 1 + start):
                    yield _Change(number, number + 1, [line], side)
            elif kind != "equal":
                yield _Change(top + 1 + start, top + 1 + end, after[first:last], side)


def _anchors(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """Pairs the most lines that occur once in each text and are in the same order in both."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: at for at, line in enumerate(new) if in_old[line] == in_new[line] == 1}
    # Patience sorting: `ends[n]` ends the best run of n + 1 pairs so far.
    ends: list[tuple[int, int]] = []
    previous = {}
    for pair in ((at, places[line]) for at, line in enumerate(old) if line in places):
        length = bisect_left(ends, pair[1], key=itemgetter(1))
        previous[pair] = ends[length - 1] if length else None
        ends[length : length + 1] = [pair]
    run = ends[-1:]
    while run and (earlier := previous[run[-1]]):
        run.append(earlier)
    return run[::-1]


def _overlapping(changes: list[_Change]) -> Iterator[list[_Change]]:
    """Groups changes that touch the same line, or that both add lines at the same place."""
    group: list[_Change] = []
    furthest = None
    for change in changes:
        if furthest and not _collide(furthest, change):
            yield group
            group = []
        group.append(change)
        if furthest is None or change.end >= furthest.end:
            furthest = change
    if group:
        yield group


def _collide(earlier: _Change, later: _Change) -> bool:
    both_add = all(len(each.lines) > each.end - each.start for each in (earlier, later))
    one_only_adds = any(each.start == each.end for each in (earlier, later))
    return later.start < earlier.end or (later.start == earlier.end and both_add and one_only_adds)


def _applied(old: list[str], start: int, end: int, group: list[_Change], side: str) -> str:
    lines = []
    for change in group:
        if change.side == side:
            lines += old[start : change.start] + change.lines
            start = change.end
    return "".join(lines + old[start:end])


def _joined(parts: list[Outcomes[str]]) -> Outcomes[str]:
    return Outcomes("".join(part.mine for part in parts), "".join(part.theirs for part in parts))
