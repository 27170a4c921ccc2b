"""A verdict's checks, a review's ranking and the position map, from a discussion's rows."""

from collections import Counter
from collections.abc import Sequence

from discussions.formats import answers
from discussions.formats.ballots import count_ballots
from discussions.formats.values import Kind, TurnStatus
from discussions.models import Seat, Turn
from discussions.transcript import outline, recommendation, shape


def verdict_of(turns: Sequence[Turn]) -> shape.Verdict | None:
    """Returns the confidence, and the rules that still stood broken after a second asking."""
    complete = [turn for turn in turns if turn.status == TurnStatus.COMPLETE]
    conclusion = outline.finished_conclusion(turns)
    if conclusion is None:
        return None
    return shape.Verdict(
        confidence=conclusion.data.get("confidence"),
        misses=[
            f"{turn.name}: {miss}"
            for turn in complete
            if turn.kind in (Kind.SPEECH, Kind.CONCLUSION)
            for miss in turn.data.get("misses", [])
        ],
    )


def ranking_of(seats: Sequence[Seat], turns: Sequence[Turn]) -> shape.Ranking | None:
    """Counts the ballots. None unless they were asked for and the voting is over."""
    ballots = [turn for turn in turns if turn.kind == Kind.BALLOT]
    # A ballot that a stop cut short is no abstention, unless the discussion concluded without it.
    concluded = outline.finished_conclusion(turns)
    awaited = any(turn.status in (TurnStatus.RUNNING, TurnStatus.STOPPED) for turn in ballots)
    if not ballots or (awaited and not concluded):
        return None
    numbers: dict[int | None, int] = {seat.pk: seat.number for seat in seats}
    counted = count_ballots(
        {seat.number: seat.name for seat in seats if not seat.is_secretary},
        {
            numbers.get(turn.seat_id): turn.data.get("ranking", [])
            for turn in ballots
            if turn.status == TurnStatus.COMPLETE
        },
    )
    standings = [
        shape.Standing(
            place=each.place,
            seat=each.seat,
            name=each.name,
            score=each.score,
            firstPlaces=each.first_places,
            ballots=each.ballots,
        )
        for each in counted.standings
    ]
    return shape.Ranking(standings=standings, abstained=counted.abstained)


def positions_of(
    advice: shape.Recommendation | None, turns: Sequence[Turn], people: list[shape.PersonStance]
) -> shape.PositionMap | None:
    """Returns the map from the `Answer:` lines or else the secretary's, with any people on it."""
    drawn = advice and recommendation.positions_of(advice, turns, even_if_still=bool(people))
    positions = drawn or _secretarys_map(turns)
    if not (positions and people):
        return positions
    known = [each["option"] for each in positions["tally"]]
    spelt = answers.spellings([o for each in people for o in (each["first"], each["last"])], known)
    positions["people"] = [
        {**each, "first": spelt[each["first"]], "last": spelt[each["last"]]} for each in people
    ]
    return positions


def _secretarys_map(turns: Sequence[Turn]) -> shape.PositionMap | None:
    """Returns the map, or None until the secretary's call has answered or failed."""
    ended = (TurnStatus.COMPLETE, TurnStatus.FAILED)
    turn = next((t for t in turns if t.kind == Kind.POSITION_MAP and t.status in ended), None)
    if turn is None:
        return None
    data = turn.data if turn.status == TurnStatus.COMPLETE else {}
    speeches = [t for t in turns if t.kind == Kind.SPEECH and t.status == TurnStatus.COMPLETE]
    spoke = Counter(speech.name for speech in speeches)
    why_not = turn.error or data.get("skipped") or "The answer could not be read."
    return shape.PositionMap(
        tally=data.get("tally", []),
        stances=[each | {"once": spoke[each["name"]] == 1} for each in data.get("stances", [])],
        unplaced=data.get("unplaced", []),
        oneModel=outline.has_one_model(speeches),
        error=None if data.get("stances") else why_not,
    )
