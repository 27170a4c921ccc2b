"""A discussion's page as parts that can each be replaced. The page and its socket share them.

A part is the same for every viewer. The stylesheet hides the buttons that one may not use.
"""

import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.template.loader import render_to_string

from discussions.formats.values import Kind, TurnStatus
from discussions.live.progress import progress_of
from discussions.live.scene import Scene
from discussions.models import Status, Turn
from discussions.transcript import findings, phrases

IN_ROUNDS = (Kind.SPEECH, Kind.INTERJECTION, Kind.ROUND_SUMMARY)


@dataclass(frozen=True)
class Part:
    """`facts` is whatever can change in it, so a change is noticed without rendering it."""

    id: str
    region: str
    template: str
    context: Mapping[str, Any]
    facts: tuple[object, ...] = ()

    @cached_property
    def version(self) -> str:
        return f"{zlib.crc32('|'.join(map(str, self.facts)).encode()):x}"

    @cached_property
    def html(self) -> str:
        context = {**self.context, "part": self}
        return render_to_string(f"discussions/parts/{self.template}.html", context)


def parts_of(scene: Scene) -> list[Part]:
    turns = scene.in_order()
    return [*_frame(scene, turns), *_outcome(scene, turns), *_transcript(scene, turns)]


def _frame(scene: Scene, turns: list[Turn]) -> Iterator[Part]:
    discussion, progress = scene.discussion, progress_of(scene)
    shared = {"scene": scene, "discussion": discussion}
    named = (discussion.title, discussion.rounds, discussion.is_active)
    yield Part("heading", "heading", "heading", shared, named)
    if scene.sources:
        yield Part("sources", "sources", "sources", shared, (scene.source_count,))
    failed = [t for t in turns if t.status == TurnStatus.FAILED and not Kind(t.kind).is_extra]
    errors = list(dict.fromkeys(turn.error for turn in failed))
    if failed or discussion.status not in (Status.RUNNING, Status.COMPLETE):
        context = {**shared, "state": phrases.UNFINISHED.get(discussion.status), "errors": errors}
        context["failed"] = list(dict.fromkeys(turn.name for turn in failed))
        facts = (discussion.status, discussion.stop_reason, context["failed"], errors)
        yield Part("alert", "alert", "alert", context, facts)
    state = (discussion.status, scene.phase, scene.may_wrap_up, progress)
    yield Part("status", "status", "status", {**shared, "progress": progress}, state)


def _outcome(scene: Scene, turns: list[Turn]) -> Iterator[Part]:
    for turn in scene.of_kind(Kind.CONCLUSION):
        yield _turn(scene, turn, "outcome")
    if ranking := findings.ranking_of(list(scene.seats.values()), turns):
        yield Part("ranking", "outcome", "ranking", {"ranking": ranking}, (ranking,))
    if positions := findings.position_map_of(turns):
        [turn] = scene.of_kind(Kind.POSITION_MAP)
        context = {"positions": positions, "seats": scene.councilors, "turn": turn}
        yield Part("positions", "outcome", "positions", context, (turn.finished_at,))
    for picture in scene.infographics:
        name = f"infographic-{picture.pk}"
        yield Part(name, "outcome", "infographic", {"picture": picture}, (picture.status,))


def _transcript(scene: Scene, turns: list[Turn]) -> Iterator[Part]:
    sections: dict[str, list[Turn]] = {"triage": scene.of_kind(Kind.TRIAGE)}
    names = {"triage": "Triage", "ballots": "Ballots"}
    for turn in turns:
        if turn.kind in IN_ROUNDS:
            number = max(turn.round, 1)
            sections.setdefault(f"round-{number}", []).append(turn)
            names[f"round-{number}"] = scene.discussion.format.round_name(number)
    sections["ballots"] = [turn for turn in turns if turn.kind == Kind.BALLOT]
    for key, members in sections.items():
        if members:
            yield Part(key, "transcript", "divider", {"name": names[key]})
            yield from (_turn(scene, turn, "transcript") for turn in members)


def _turn(scene: Scene, turn: Turn, region: str) -> Part:
    # A failed triage is tried again only with the whole discussion, and an import never is.
    may_retry = turn.kind != Kind.TRIAGE and not scene.discussion.imported
    context = {
        "turn": turn,
        "seat": scene.seats.get(turn.seat_id),
        "may_retry": may_retry,
        "format": scene.discussion.format,
    }
    facts = (turn.status, turn.started_at, turn.finished_at, len(turn.tool_calls))
    return Part(f"turn-{turn.pk}", region, "turn", context, facts)
