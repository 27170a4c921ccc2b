"""A brief as it stands: the draft, with the owner's edits laid over it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.utils import timezone

from decisions.briefs import parts
from decisions.briefs.draft import Draft
from decisions.briefs.parts import Brief, Part, Sheet, mark
from decisions.changes import changing
from decisions.models import BriefEdit
from discussions import privacy
from discussions.errors import WrongStateError
from discussions.models import Discussion, Seat, Turn


@dataclass(frozen=True)
class State:
    draft: Part
    edit: Part | None = None
    is_behind: bool = False

    @property
    def shown(self) -> Part:
        return self.edit or self.draft

    @property
    def name(self) -> str:
        return parts.HEADINGS[self.draft["key"]] or "Title"


@dataclass(frozen=True)
class Standing:
    states: dict[str, State]
    is_decided: bool
    # Looked up only for a file or a page, and not for each export.
    marking: Callable[[], str]

    @property
    def parts(self) -> list[Part]:
        return [each.shown for each in self.states.values()]

    def sheet(self) -> Sheet:
        return parts.sheet(self.parts, timezone.localdate(), self.marking())

    def export(self) -> Brief:
        return Brief(
            basis="decision" if self.is_decided else "recommendation",
            parts=self.parts,
            behind=[key for key, each in self.states.items() if each.is_behind],
        )


@dataclass(frozen=True)
class Change:
    key: str
    # None goes back to the draft.
    wanted: Part | None
    # The marks of the words and of the draft that its author was looking at.
    shown_mark: str
    draft_mark: str


class ClashError(WrongStateError):
    """These parts were edited elsewhere, and saving would overwrite that unseen."""

    def __init__(self, clashes: dict[str, Part]) -> None:
        super().__init__("The brief was changed after you opened it, so nothing was saved.")
        self.clashes = clashes


def standing(discussion: Discussion) -> Standing:
    """For a caller who has checked that the reader may READ the discussion."""
    return standing_from(discussion, list(discussion.seats.all()), list(discussion.turns.all()))


def standing_from(discussion: Discussion, seats: Sequence[Seat], turns: Sequence[Turn]) -> Standing:
    draft = Draft(discussion, seats, turns)
    edits = BriefEdit.objects.filter(discussion=discussion) if discussion.team_version else ()
    rows = {row.key: row for row in edits}
    imported = _imported(discussion)

    def state(drafted: Part) -> State:
        key = drafted["key"]
        if row := rows.get(key):
            edit = Part(key=key, heading=row.heading, text=row.text)
            if row.draft_mark and edit != drafted:
                return State(drafted, edit, is_behind=row.draft_mark != mark(drafted))
        elif imported.get(key, drafted) != drafted:
            return State(drafted, imported[key], is_behind=True)
        return State(drafted)

    states = {each["key"]: state(each) for each in draft.parts()}
    states["sources"] = state(draft.sources([each.shown for each in states.values()]))
    return Standing(states, draft.decision is not None, partial(privacy.marking, discussion))


def save(discussion: Discussion, changes: Iterable[Change]) -> None:
    """Saves all the changes or, if any would overwrite an edit that it has not seen, none."""
    changes = list(changes)
    with changing(discussion):
        states = standing(discussion).states
        clashes = {
            each.key: edit
            for each in changes
            if (edit := states[each.key].edit)
            and edit != each.wanted
            and mark(edit) != each.shown_mark
        }
        if clashes:
            raise ClashError(clashes)
        for each in changes:
            # A row with no mark follows the draft, even where an import brought other words.
            fields = {"heading": "", "text": "", "draft_mark": ""}
            if each.wanted and each.wanted != states[each.key].draft:
                heading, text = each.wanted["heading"], each.wanted["text"]
                fields = {"heading": heading, "text": text, "draft_mark": each.draft_mark}
            BriefEdit.objects.update_or_create(discussion=discussion, key=each.key, defaults=fields)


def _imported(discussion: Discussion) -> dict[str, Part]:
    """Returns the parts that an imported file held. The file may hold anything."""
    brief: Any = discussion.imported.get("keys", {}).get("brief")
    listed = brief.get("parts") if isinstance(brief, dict) else None
    found = {}
    for each in listed if isinstance(listed, list) else ():
        match each:
            case {"key": str(key), "heading": str(heading), "text": str(text)} if (
                key in parts.HEADINGS
            ):
                found[key] = parts.part(key, text, heading)
    return {key: each for key, each in found.items() if parts.fits(each)}
