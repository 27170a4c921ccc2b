from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from discussions.formats.plan import ready_steps
from discussions.formats.registry import FORMATS
from discussions.formats.rounds import shuffled
from discussions.formats.values import Kind, Transcript
from discussions.formats.verdict import NO_COUNCIL, NO_EVIDENCE
from tests.discussions.formats.play import agenda, interjection, play, said, speeches, waves

quick = settings(max_examples=30)
orders = st.randoms(use_true_random=True)


def agendas(*modes, fewest=1):
    return st.builds(
        agenda,
        st.sampled_from(modes),
        st.integers(fewest, 6),
        st.integers(1, 4),
        st.integers(0, 999),
    )


def keys(steps, *rounds):
    return {step.key for step in speeches(steps) if step.round in rounds}


@quick
@given(agendas("freeform"), orders)
def test_freeform_speakers_keep_their_order_and_see_all_before_them(agenda, random):
    spoken = speeches(play(agenda, random=random)[0])
    assert [step.speaker for step in spoken] == list(agenda.councilors) * agenda.rounds
    for index, step in enumerate(spoken):
        assert step.sees == tuple(earlier.key for earlier in spoken[:index])


@quick
@given(agendas("debate"), orders)
def test_debaters_see_the_first_round_and_the_one_before_and_no_other(agenda, random):
    steps, _ = play(agenda, random=random)
    assert len(speeches(steps)) == agenda.rounds * len(agenda.councilors)
    for step in speeches(steps):
        assert set(step.sees) == (keys(steps, 1, step.round - 1) if step.round > 1 else set())


@quick
@given(agendas("review", fewest=3), orders)
def test_reviewers_answer_blind_and_rank_all_but_themselves_unnamed(agenda, random):
    steps, _ = play(agenda, random=random)
    assert all(not step.sees for step in speeches(steps))
    ballots = [step for step in steps if step.kind == Kind.BALLOT]
    assert len(ballots) == len(agenda.councilors)
    for ballot in ballots:
        others = {step.key for step in speeches(steps) if step.speaker != ballot.speaker}
        assert set(ballot.sees) == set(ballot.task.aliases) == others


@quick
@given(agendas("verdict"), orders)
def test_verdict_analysis_is_blind_and_the_debate_sees_all_of_it(agenda, random):
    steps, _ = play(agenda, random=random)
    assert len(keys(steps, 1)) == len(keys(steps, 2)) == 3
    for step in speeches(steps):
        assert set(step.sees) == {"triage"} | keys(steps, step.round - 1)


@quick
@given(agendas(*FORMATS), orders, st.data())
def test_resuming_from_any_point_repeats_nothing_and_misses_nothing(agenda, random, data):
    whole, ended = play(agenda, random=random)
    kept = ended[: data.draw(st.integers(0, len(ended)))]
    resumed, _ = play(agenda, kept, random=random)
    done = {turn.key for turn in kept}
    assert len(resumed) == len(whole) - len(done)
    assert {s.key: s.sees for s in resumed} == {s.key: s.sees for s in whole if s.key not in done}


@quick
@given(agendas(*FORMATS), orders)
def test_a_failed_turn_is_shown_to_nobody_and_named_in_the_conclusion(agenda, random):
    steps, ended = play(agenda, random=random, fails=lambda step: random.random() < 0.3)
    failed = Transcript(ended).failed(*Kind)
    for step in steps:
        assert not {turn.key for turn in failed} & set(step.sees)
        if step.kind == Kind.CONCLUSION:
            preface = " ".join(step.task.preface)
            assert all(turn.name in preface for turn in failed if turn.kind == Kind.SPEECH)


@quick
@given(agendas(*FORMATS), orders, st.data())
def test_an_interjection_reaches_every_later_turn(agenda, random, data):
    _, ended = play(agenda, random=random)
    kept = ended[: data.draw(st.integers(1, len(ended)))]
    later, _ = play(agenda, [*kept, interjection(kept[-1])], random=random)
    assert all("interjection-1" in step.sees for step in later if step.kind != Kind.TITLE)


@quick
@given(agendas("debate", fewest=2))
def test_nobody_is_first_or_last_twice_running(agenda):
    orders = [shuffled(agenda.councilors, agenda.seed, number) for number in range(1, 8)]
    for before, after in pairwise(orders):
        assert before[0] != after[0] and before[-1] != after[-1]
        assert set(after) == set(agenda.councilors)


@pytest.mark.parametrize(
    ("plan", "calls"),
    [
        (agenda("debate", seats=4, rounds=3), 4),
        (agenda("verdict"), 4),
        (agenda("verdict", always_debate=True), 3),
        (agenda("review"), 3),
        (agenda("freeform"), 7),
    ],
)
def test_the_critical_path(plan, calls):
    assert len(waves(plan)) == calls


def test_summaries_overlap_the_next_round_and_each_other():
    _, second, last = waves(agenda("debate", seats=2))
    assert second == {"round-2-seat-1", "round-2-seat-2", "round-1-summary", "title"}
    assert last == {"round-2-summary", "conclusion", "position_map"}


@pytest.mark.parametrize("mode", FORMATS)
def test_nothing_more_is_tried_when_the_whole_first_round_fails(mode):
    steps, _ = play(agenda(mode), fails=lambda step: True)
    assert {step.round for step in steps} <= {0, 1}
    assert {step.kind for step in steps} <= {Kind.SPEECH, Kind.TRIAGE, Kind.FRAME}


def test_the_secretary_borrows_the_first_seat_that_works():
    steps, _ = play(agenda("debate"), fails=lambda step: step.speaker.seat == 1)
    assert {step.voice for step in steps if step.speaker.name == "Secretary"} == {2}


def test_without_a_secretary_only_councilors_speak():
    steps, _ = play(agenda("debate", secretary=None))
    assert {step.kind for step in steps} == {Kind.SPEECH}


def test_wrapping_up_goes_straight_to_the_conclusion():
    plan = agenda("debate", rounds=5)
    first = said(ready_steps(plan, Transcript())[0])
    steps, _ = play(replace(plan, wrap_up=True), [first])
    assert {step.kind for step in steps} == {Kind.TITLE, Kind.CONCLUSION}


def test_a_question_that_needs_no_council_is_answered_directly():
    plan = agenda("verdict", secretary=None)
    triage = replace(said(ready_steps(plan, Transcript())[0]), data={"debate": False})
    [answer], _ = play(plan, [triage])
    assert (answer.kind, answer.task.preface) == (Kind.CONCLUSION, (NO_COUNCIL,))


@pytest.mark.parametrize("has_sources", [False, True])
def test_a_verdict_says_when_it_had_no_evidence(has_sources):
    steps, _ = play(agenda("verdict", has_sources=has_sources))
    [verdict] = [step for step in steps if step.kind == Kind.CONCLUSION]
    assert (NO_EVIDENCE in verdict.task.preface) != has_sources
