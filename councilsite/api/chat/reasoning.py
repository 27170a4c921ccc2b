"""The deliberation as one text that only grows, though seats speak at once and may start over."""

import re
from collections.abc import Collection, Iterator
from datetime import datetime

from discussions.exports.inert import literal
from discussions.formats.values import Kind, TurnStatus
from discussions.models import Discussion, Turn
from discussions.transcript import outline

UNSPOKEN = (Kind.TITLE, Kind.CONCLUSION, Kind.POSITION_MAP)
STARTS_AGAIN = "\n\n*That draft was dropped. In its place:*\n\n"
CUT_SHORT = "\n\n*That was cut short, and does not count.*"
# How much may be taken from the start of a draft, such as the speaker's name.
LONGEST_LABEL = 120
# A shorter overlap could be chance.
SHORTEST_OVERLAP = 12

# A client would fetch an image, and a tag could close its reasoning block.
_LIVE = re.compile(r"<(?=[A-Za-z/!?])|!(?=\[)")


class Narrator:
    """Follows one speaker word by word, while the others wait to be told whole."""

    def __init__(self) -> None:
        self._told: set[tuple[int, datetime]] = set()
        self._current: tuple[int, datetime] | None = None
        self._said = self._section = ""

    def news(self, discussion: Discussion, turns: Collection[Turn]) -> str:
        return "".join(self._pieces(discussion, turns))

    def _pieces(self, discussion: Discussion, turns: Collection[Turn]) -> Iterator[str]:
        # A turn that is spoken again keeps its row, and gets a new start.
        tries = {(turn.pk, turn.started_at): turn for turn in turns if turn.kind not in UNSPOKEN}
        while True:
            if self._current is None:
                waiting = [key for key in tries.keys() - self._told if _has_words(tries[key])]
                if not waiting:
                    return
                self._current = min(waiting, key=lambda key: _place(tries[key]))
                self._said = ""
                yield self._heading(discussion, tries[self._current])
            turn = tries.get(self._current)
            if turn and turn.status == TurnStatus.RUNNING:
                # Whether these need defusing depends on what comes next.
                yield self._more(_defused(turn.text.strip().rstrip("<!")))
                return
            yield f"{self._ending(turn)}\n\n"
            self._told.add(self._current)
            self._current = None

    def _heading(self, discussion: Discussion, turn: Turn) -> str:
        [section] = outline.sections([turn], discussion.format)
        is_new, self._section = section.key != self._section, section.key
        return f"### {section.heading}\n\n" * is_new + f"**{literal(outline.speaker(turn))}**\n\n"

    def _ending(self, turn: Turn | None) -> str:
        if turn and turn.status == TurnStatus.COMPLETE:
            text, said = _defused(turn.text.strip()), self._said
            # What stands may be the start of the draft, or of nothing but an earlier draft.
            if text != said and text in said and len(text) * 2 < len(said):
                return STARTS_AGAIN + text
            return self._more(text)
        if turn and turn.status == TurnStatus.FAILED:
            return "\n\n" * bool(self._said) + f"*This turn failed.* {literal(turn.error)}"
        return CUT_SHORT

    def _more(self, text: str) -> str:
        said = self._said
        # A checkpoint lags, and a new attempt begins empty.
        if text in said:
            return ""
        self._said = text
        for start in range(min(LONGEST_LABEL, max(len(said) - SHORTEST_OVERLAP, 0)) + 1):
            if text.startswith(said[start:]):
                return text[len(said) - start :]
        return STARTS_AGAIN + text


def _has_words(turn: Turn) -> bool:
    if turn.status == TurnStatus.FAILED:
        return Kind(turn.kind).is_deliberation
    return turn.status != TurnStatus.STOPPED and bool(turn.text.strip())


def _place(turn: Turn) -> tuple[bool, datetime, int]:
    return turn.status == TurnStatus.RUNNING, turn.started_at, turn.pk


def _defused(text: str) -> str:
    return _LIVE.sub("\\g<0>\u200b", text)
