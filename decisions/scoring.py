"""Scores each answer in a discussion against the option that proved right."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

from decisions import polls
from decisions.models import Decision, Poll, Score
from discussions.formats import answers
from discussions.formats.answers import Answer
from discussions.formats.values import Kind, TurnStatus
from discussions.models import Discussion

# A score's kind, name and user.
Who = tuple[Score.Kind, str, int | None]
Given = dict[Who, list[Answer]]


def score(discussion: Discussion, decision: Decision) -> None:
    """Replaces the decision's scores. Needs the discussion's lock."""
    decision.scores.all().delete()
    if decision.right_option:
        Score.objects.bulk_create(_scores(discussion, decision))


def recommended(discussion: Discussion) -> Answer | None:
    turns = discussion.turns.finished_conclusions()
    return Answer.of(turns.values_list("data", flat=True).last() or {})


def pooled(given: Sequence[Answer], options: Sequence[str]) -> tuple[str, float | None] | None:
    """Returns a group's option and the probability that it gave it, or None if it is tied."""
    spelt = answers.spellings([each.option for each in given], options)
    held: dict[str, list[int | None]] = defaultdict(list)
    for each in given:
        held[spelt[each.option]].append(each.confidence)
    support = {option: (len(own), sum(filter(None, own))) for option, own in held.items()}
    leaders = [option for option in held if support[option] == max(support.values())]
    if len(leaders) != 1:
        return None
    chosen, rivals = leaders[0], max(len(options), len(held), 2) - 1
    if all(sure is None for sure in held[chosen]):
        return chosen, None
    # Someone who chose otherwise spreads their doubt evenly over the other options.
    return chosen, fmean(
        sure / 100 if option == chosen else (1 - sure / 100) / rivals
        for option, own in held.items()
        for sure in own
        if sure is not None
    )


def _scores(discussion: Discussion, decision: Decision) -> Iterator[Score]:
    poll, right = polls.poll_of(discussion), decision.right_option
    sides = [(_council_answers(discussion), polls.options_of(discussion, None))]
    # One that was opened after the outcome holds only hindsight.
    if poll and decision.reviewed_at and poll.created_at <= decision.reviewed_at:
        sides.append((_team_answers(poll), poll.options))
    is_open = not any(options for _, options in sides)
    yield Score(decision=decision, kind=Score.Kind.DECISION, hit=int(decision.proved_right))
    for given, options in sides:
        # Nobody misses an option that they could not have chosen.
        if not ((listed := answers.among(right, options)) or is_open):
            continue
        for (kind, name, user), own in given.items():
            if answer := pooled(own, options):
                option, sure = answer
                hit = int(option == listed if listed else answers.same(option, right))
                brier = None if sure is None else (sure - hit) ** 2
                yield Score(
                    decision=decision, kind=kind, name=name, user_id=user, hit=hit, brier=brier
                )


def _council_answers(discussion: Discussion) -> Given:
    """Takes each seat's first answer, which is the one that is most its own."""
    given: Given = defaultdict(list)
    if advice := recommended(discussion):
        given[Score.Kind.COUNCIL, "", None].append(advice)
    speeches = discussion.turns.filter(kind=Kind.SPEECH, status=TurnStatus.COMPLETE)
    answered = set()
    for turn in speeches.only("discussion", "seat", "name", "backend", "model", "data"):
        if (answer := Answer.of(turn.data)) and (turn.seat_id, turn.name) not in answered:
            answered.add((turn.seat_id, turn.name))
            given[Score.Kind.COUNCILOR, turn.name, None].append(answer)
            if turn.model:
                given[Score.Kind.MODEL, f"{turn.backend}/{turn.model}", None].append(answer)
    return given


def _team_answers(poll: Poll) -> Given:
    """Takes every first view. Leaving out any that was not blind would single out its author."""
    given: Given = defaultdict(list)
    is_shown = polls.shows_views(poll)
    for stance in poll.stances.order_by("pk"):
        answer = Answer(stance.first_option, stance.first_confidence)
        if is_shown:
            given[Score.Kind.TEAM, "", None].append(answer)
        if stance.user_id:
            given[Score.Kind.PERSON, "", stance.user_id].append(answer)
    return given
