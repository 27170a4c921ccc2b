"""A discussion's page as parts that can each be replaced. The page and its socket share them.

Nearly every part is the same for all viewers, and the stylesheet hides the buttons that one may
not use. Words for the owner alone go in a part's `private` context.
"""

import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from discussions.access import NEUTRAL_REASON, Permission
from discussions.actions import Action, Actions, is_outdated
from discussions.formats.values import Kind, TurnStatus
from discussions.live.progress import progress_of
from discussions.live.scene import Scene, phase_of
from discussions.models import Access, Status, Turn
from discussions.replies import PATIENCE_SECONDS
from discussions.start.reply_form import ReplyForm
from discussions.transcript import change_findings, outline, phrases, recommendation, tallies


@dataclass
class Part:
    """`facts` is whatever can change in it, so a change is noticed without rendering it."""

    id: str
    region: str
    template: str
    context: Mapping[str, Any]
    facts: tuple[object, ...] = ()
    private: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def version(self) -> str:
        return f"{zlib.crc32('|'.join(map(str, self.facts)).encode()):x}"

    def html_for(self, level: Access) -> SafeString:
        is_owners = self.private and level >= Permission.READ_PRIVATE.level
        return self._private_html if is_owners else self._shared_html

    @cached_property
    def _shared_html(self) -> SafeString:
        return self._render(self.context)

    @cached_property
    def _private_html(self) -> SafeString:
        return self._render({**self.context, **self.private})

    def _render(self, context: Mapping[str, Any]) -> SafeString:
        name = f"discussions/parts/{self.template}.html"
        return render_to_string(name, {**context, "id": self.id, "version": self.version})


def parts_of(scene: Scene) -> list[Part]:
    return list(_Page(scene).parts())


class _Page:
    def __init__(self, scene: Scene) -> None:
        self.scene, self.discussion = scene, scene.discussion
        self.turns, self.actions = scene.in_order(), scene.actions()
        self.phase, self.shared = phase_of(self.actions), {"discussion": scene.discussion}
        self.has_others = scene.speakers > 1

    def parts(self) -> Iterator[Part]:
        yield from self._brief()
        yield from self._dock()
        yield from self._outcome()
        # It is empty. Each reader's page fetches the team's section when this changes.
        yield self._part("news", (self.discussion.team_version,))
        for section in outline.sections(self.turns, self.discussion.format):
            yield Part(section.key, "transcript", "divider", {"name": section.heading})
            for turn in section.turns:
                is_asking = turn.kind == Kind.ANSWERS and self.actions.allows(Action.ANSWER)
                yield self._questions() if is_asking else self._turn(turn, "transcript")

    def _part(self, name: str, facts: tuple[object, ...], **context: Any) -> Part:
        return Part(name, name, name, self.shared | context, facts)

    def _brief(self) -> Iterator[Part]:
        scene, discussion, status = self.scene, self.discussion, self.discussion.status
        rounds = phrases.rounds_phrase(discussion.format, discussion.rounds, status, self.turns)
        yield self._part("heading", (discussion.title, rounds, discussion.is_active), rounds=rounds)
        seats = [] if discussion.casting else scene.councilors
        yield self._part(
            "seats", tuple(seat.pk for seat in seats), seats=seats, columns=scene.columns
        )
        if scene.sources:
            yield self._part("sources", (scene.source_count,), scene=scene)
        stand_ins = [seat for seat in scene.seats.values() if seat.stands_in_for]
        stand_ins = [seat for seat in stand_ins if seat.is_secretary or not discussion.casting]
        if stand_ins or discussion.notices:
            counts = (*(seat.pk for seat in stand_ins), len(discussion.notices))
            yield self._part("notes", counts, stand_ins=stand_ins)
        failed = [
            t for t in self.turns if t.status == TurnStatus.FAILED and not Kind(t.kind).is_extra
        ]
        if failed or (status in phrases.UNFINISHED and status != Status.RUNNING):
            names = list(dict.fromkeys(turn.name for turn in failed))
            errors = list(dict.fromkeys(turn.error for turn in failed))
            context = {"state": phrases.UNFINISHED.get(status), "is_paused": self.phase == "paused"}
            yield self._part(
                "alert", (status, names, errors), failed=names, errors=errors, **context
            )

    def _dock(self) -> Iterator[Part]:
        discussion, phase, progress = self.discussion, self.phase, progress_of(self.scene)
        if discussion.stop_reason:
            context = {**self.shared, "reason": NEUTRAL_REASON}
            private = {"reason": discussion.stop_reason, "cap": self.scene.own_cap}
            yield Part("reason", "reason", "reason", context, (discussion.queued_at,), private)
        facts = (discussion.status, phase, progress)
        yield self._part("status", facts, phase=phase, progress=progress)
        controls = {
            "allowed": sorted(_offered(self.actions)),
            "is_paused": phase == "paused",
            "concluded": not discussion.is_active and bool(outline.finished_conclusion(self.turns)),
        }
        yield self._part("controls", tuple(controls.values()), **controls)

    def _outcome(self) -> Iterator[Part]:
        scene, turns = self.scene, self.turns
        conclusion, advice = outline.conclusion(turns), None
        if conclusion and conclusion.status == TurnStatus.COMPLETE:
            advice = recommendation.recommendation_of(self.discussion, scene.seats.values(), turns)
        if conclusion:
            part = self._turn(conclusion, "outcome")
            card = advice and recommendation.card(advice, turns, change_findings.findings_of(turns))
            yield replace(part, context={**part.context, "card": card}, facts=(*part.facts, card))
        if ranking := tallies.ranking_of(list(scene.seats.values()), turns):
            yield Part("ranking", "outcome", "ranking", {"ranking": ranking}, (ranking,))
        if positions := tallies.positions_of(advice, turns, scene.people):
            mapping = (self._turn(t, "outcome") for t in turns if t.kind == Kind.POSITION_MAP)
            part = next(mapping, Part("", "", "", {}))
            context = {**part.context, "positions": positions, "seats": scene.councilors}
            yield Part("positions", "outcome", "positions", context, (*part.facts, positions))
        for picture in scene.infographics:
            context = {**self.shared, "picture": picture, "reason": NEUTRAL_REASON}
            private = {"reason": picture.error} if picture.error else {}
            name = f"infographic-{picture.pk}"
            yield Part(name, "outcome", "infographic", context, (picture.status,), private)

    def _questions(self) -> Part:
        discussion = self.discussion
        framed = recommendation.frame_of(discussion, self.turns)
        context = self.shared | {"questions": framed.questions, "patience": PATIENCE_SECONDS}
        # What has been typed is not among its facts, so that no update overwrites the typing.
        private = {"form": ReplyForm(framed, discussion.reply)}
        facts = (discussion.is_active,)
        return Part("questions", "transcript", "questions", context, facts, private)

    def _turn(self, turn: Turn, region: str) -> Part:
        may_retry, outdated = self.actions.allows(Action.RETRY, turn), is_outdated(turn)
        context = self.shared | {
            "turn": turn,
            "seat": self.scene.seats.get(turn.seat_id),
            "may_retry": may_retry,
            "may_skip": self.has_others and self.actions.allows(Action.SKIP, turn),
            "outdated": outdated,
        }
        times = (turn.started_at, turn.finished_at)
        facts: tuple[object, ...] = (
            turn.status,
            *times,
            len(turn.tool_calls),
            may_retry,
            outdated,
            context["seat"],
        )
        if turn.status != TurnStatus.RUNNING:
            # Storing a frame adds the chair's picks to it, a moment after it has ended.
            facts += (len(turn.text), len(turn.notes))
        # Google's terms allow its suggestions to be shown only to the person who asked.
        suggestions = turn.status != TurnStatus.RUNNING and turn.data.get("search_suggestions")
        private = {"suggestions": suggestions} if suggestions else {}
        return Part(f"turn-{turn.pk}", region, "turn", context, facts, private)


def _offered(actions: Actions) -> frozenset[Action]:
    """Leaves out a wrap-up that would change nothing, which the service lets pass."""
    discussion = actions.discussion
    is_ending = discussion.is_active and (discussion.wrap_up or actions.is_concluding)
    return actions.allowed - {Action.WRAP_UP} if is_ending else actions.allowed
