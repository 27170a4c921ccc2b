"""What was recommended and who stood where, counted by code from the `Answer:` lines."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from discussions.formats import answers
from discussions.formats.answers import Answer
from discussions.formats.frame import Frame
from discussions.formats.position_map import Stance, Tally
from discussions.formats.values import Kind, TurnStatus
from discussions.models import Discussion, Seat, Turn
from discussions.transcript import change_findings, outline, phrases, shape

NONE_READ = "No recommendation could be read from the conclusion."


@dataclass(frozen=True)
class Card:
    """What stands above the chair's words, on a page, in an export and in a terminal."""

    option: str | None
    confidence: int | None
    tally: str
    overruling: str
    assumptions: list[str]
    findings: list[change_findings.Row]

    @property
    def headline(self) -> str:
        if self.option is None:
            return NONE_READ
        return self.option + (f" ({self.confidence}% sure)" if self.confidence is not None else "")

    @property
    def cautions(self) -> list[str]:
        """What must be said even to a reader who is shown only the conclusion."""
        return [*filter(None, [self.overruling]), *self.assumptions]


def frame_of(discussion: Discussion, turns: Iterable[Turn]) -> Frame:
    data = {turn.kind: turn.data for turn in turns if turn.status == TurnStatus.COMPLETE}
    return Frame.of(data, discussion.options.options)


def recommendation_of(
    discussion: Discussion, seats: Iterable[Seat], turns: Sequence[Turn]
) -> shape.Recommendation | None:
    """Counts the turns, given in the order of display. None if they were asked for no answer."""
    speeches = [t for t in turns if t.kind == Kind.SPEECH and t.status == TurnStatus.COMPLETE]
    # An imported discussion has its turns, but not its options.
    was_asked = any("answer" in turn.data for turn in turns)
    if not (was_asked or discussion.format.has_recommendation(discussion.options)):
        return None
    framed, conclusion = frame_of(discussion, turns), outline.finished_conclusion(turns)
    chosen = Answer.of(conclusion.data) if conclusion else None
    given = filter(None, [chosen, *(Answer.of(turn.data) for turn in speeches)])
    spelt = answers.spellings([each.option for each in given], framed.options)
    by_pk: dict[int | None, Seat] = {seat.pk: seat for seat in seats}
    stances = [
        [_stance(turn, by_pk.get(turn.seat_id), spelt) for turn in own]
        for _, own in groupby(speeches, lambda turn: turn.round)
    ]
    majority = answers.leader([own[-1] for own in _paths(stances).values()], list(spelt.values()))
    return shape.Recommendation(
        option=chosen.option if chosen else None,
        confidence=chosen.confidence if chosen else None,
        options=list(framed.options),
        stances=stances,
        majority=majority,
        overruled=bool(chosen and majority and chosen.option != majority),
        question=framed.question,
        withheld=list(framed.withheld),
        assumptions=[{"question": each.ask, "assumed": each.assume} for each in framed.assumptions],
        misses=conclusion.data.get("misses", []) if conclusion else [],
    )


def positions_of(
    recommendation: shape.Recommendation, turns: Iterable[Turn], *, even_if_still: bool = False
) -> shape.PositionMap | None:
    """Returns who moved, by their own lines. None unless several answered, more than once."""
    paths = _paths(recommendation["stances"])
    could_move = len(paths) > 1 and any(own[1:] for own in paths.values())
    if not (could_move or (paths and even_if_still)):
        return None
    firsts, lasts = (Counter(own[end] for own in paths.values()) for end in (0, -1))
    names = dict.fromkeys(each["name"] for own in recommendation["stances"] for each in own)
    placed = {name for _, name in paths}
    return shape.PositionMap(
        tally=[Tally(option=o, first=firsts[o], last=lasts[o]) for o in lasts | firsts],
        stances=[
            Stance(
                seat=seat,
                name=name,
                first=own[0],
                last=own[-1],
                quote="",
                verified=True,
                once=len(own) == 1,
            )
            for (seat, name), own in paths.items()
        ],
        unplaced=[name for name in names if name not in placed],
        oneModel=outline.has_one_model(turns),
        error=None,
    )


def card(
    recommendation: shape.Recommendation,
    turns: Iterable[outline.AnyTurn],
    findings: Iterable[shape.Finding] = (),
) -> Card:
    majority = recommendation["majority"]
    return Card(
        recommendation["option"],
        recommendation["confidence"],
        _tally(recommendation["stances"], has_one_model=outline.has_one_model(turns)),
        f"The chair overruled the majority, who chose “{majority}”." * recommendation["overruled"],
        [
            f"Not answered: {each['question']} Assumed: {each['assumed'] or 'nothing.'}"
            for each in recommendation["assumptions"]
        ],
        list(map(change_findings.row, findings)),
    )


def card_in(document: shape.Document) -> Card | None:
    """Returns None until there is a conclusion."""
    advice = document["recommendation"]
    if not (advice and document["summary"]):
        return None
    return card(advice, document["turns"], document["findings"])


def _tally(rounds: list[list[shape.Answered]], *, has_one_model: bool) -> str:
    held = Counter(own[-1] for own in _paths(rounds).values()).most_common()
    spoke = len({each["name"] for own in rounds for each in own})
    abstained = spoke - sum(count for _, count in held)
    if len(held) == 1 and spoke > 1 and not abstained:
        how = "without seeing each other's answers" if len(rounds) == 1 else "in the end"
        everyone = "Both" if spoke == 2 else f"All {spoke}"
        agreed = f"{everyone} councilors chose “{held[0][0]}” {how}."
        return f"{agreed} {phrases.ONE_MODEL}" if has_one_model and len(rounds) == 1 else agreed
    counts = [f"{count} for “{option}”" for option, count in held]
    counts += [f"{abstained} abstained"] * bool(abstained)
    return f"Of {phrases.counted(spoke, 'councilor')}: {', '.join(counts)}." if spoke else ""


def _stance(turn: Turn, seat: Seat | None, spelt: dict[str, str]) -> shape.Answered:
    answer = Answer.of(turn.data)
    return shape.Answered(
        round=turn.round,
        seat=seat.number if seat else None,
        councilorId=seat.councilor_id if seat else "",
        name=turn.name,
        option=spelt[answer.option] if answer else None,
        confidence=answer.confidence if answer else None,
    )


def _paths(stances: list[list[shape.Answered]]) -> dict[tuple[int | None, str], list[str]]:
    """Returns the answers that each councilor gave, in order, leaving out abstentions."""
    paths: dict[tuple[int | None, str], list[str]] = {}
    for each in sorted((each for own in stances for each in own), key=lambda e: e["seat"] or 0):
        if each["option"] is not None:
            paths.setdefault((each["seat"], each["name"]), []).append(each["option"])
    return paths
