"""Scoring, and what a track record shows to whom."""

import pytest

from decisions import polls, records, scoring, track_record
from decisions.track_record import Line
from discussions import services
from discussions.formats.answers import Answer
from discussions.models import Access
from tests.decisions.stored import OPTIONS, advised, answering
from tests.discussions.exports.samples import say

MODEL = "anthropic/claude-haiku-4-5"


def settle(discussion, right, option="Raise"):
    records.record(discussion, discussion.owner, option=option)
    records.record_outcome(discussion, discussion.owner, right_option=right)
    return discussion


def lines(user):
    record = track_record.of(user)
    return {
        each.name: (each.hits, each.count, each.brier and round(each.brier, 4))
        for each in (*record.overall, *record.councilors, *record.models)
    }


def test_each_is_scored_once_a_decision_on_their_first_answer(owner):
    first = advised(owner)
    say(first, 2, "I give way.", round=2, data=answering("Raise", 99))
    settle(first, "Raise")
    settle(advised(owner), "Hold")
    assert lines(owner) == {
        "The council": (1, 2, 0.34),  # (0.2² + 0.8²) / 2
        "What was decided": (1, 2, None),
        "The Critic": (1, 2, 0.26),
        "The Strategist": (1, 2, 0.29),
        MODEL: (1, 2, 0.2525),  # Raise, at (0.7 + 0.4 / 2) / 2
    }


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ([("Hold", 60), ("Hold", 80), ("Raise", 100)], ("Hold", pytest.approx(1.4 / 3))),
        ([("Hold", 60), ("Raise", 60)], None),
        ([("Hold", None)], ("Hold", None)),
        ([("Hold", 0)], ("Hold", 0)),
    ],
)
def test_a_group_has_one_answer(given, expected):
    assert scoring.pooled([Answer(*each) for each in given], OPTIONS) == expected


def test_a_person_sees_their_own_first_views_and_nobody_elses(owner, people, client):
    discussion, (ada, bo, cy, _) = advised(owner), people
    polls.invite(discussion, people, anonymous=True)
    for person, option in ((ada, "Hold"), (bo, "Raise"), (cy, "Raise"), (ada, "Raise")):
        polls.give_view(discussion, person, option, 80)
    settle(discussion, "Raise")
    assert lines(ada)["You"] == (0, 1, 0.64)
    assert lines(bo)["You"] == (1, 1, 0.04)
    assert "You" not in lines(owner)
    assert lines(owner)["The team"] == (1, 1, round((1 - 1.7 / 3) ** 2, 4))
    ada.delete()
    assert "You" not in lines(owner)


def test_only_decisions_that_the_viewer_can_read_count(owner, member):
    shared, _ = settle(advised(owner), "Raise"), settle(advised(owner), "Hold")
    assert lines(member) == {}
    services.share(shared, member, Access.READ)
    assert lines(member)["The council"] == (1, 1, 0.04)


def test_a_correction_replaces_the_scores_and_cannot_tell_scores_nobody(owner):
    discussion = settle(settle(advised(owner), "Raise"), "Hold", option="Hold")
    assert lines(owner)["The council"] == (0, 1, 0.64)
    assert lines(owner)["What was decided"] == (1, 1, None)
    settle(discussion, "Cannot tell")
    assert lines(owner) == {}


def test_nobody_misses_an_option_that_they_could_not_choose(owner, member):
    discussion = advised(owner)
    polls.invite(discussion, [member], ["Yes", "No"])
    polls.give_view(discussion, member, "Yes", 90)
    assert set(lines(settle(discussion, "Yes").owner)) == {"The team", "What was decided"}


def test_open_answers_are_compared_as_numbers(owner):
    settle(advised(owner, {"The Critic": ("$1,800", 50)}, ("1700", 50), []), "1800")
    assert lines(owner)["The Critic"] == (1, 1, 0.25)
    assert lines(owner)["The council"] == (0, 1, 0.25)


def test_too_few_answers_earn_no_place():
    def places(*rows):
        ranked = track_record.ranked([Line(name, n, n, n, brier) for name, n, brier in rows])
        return [(each.name, each.place) for each in ranked]

    assert places(("B", 9, 0), ("A", 10, 0.3)) == [("A", None), ("B", None)]
    rows = (("A", 9, 0), ("B", 10, 0.3), ("C", 10, 0.2), ("D", 20, 0.201))
    assert places(*rows) == [("C", 1), ("D", 1), ("B", 3), ("A", None)]


def test_the_page_gives_each_figure_with_its_count(owner, client):
    settle(advised(owner), "Raise")
    client.force_login(owner)
    page = client.get("/decisions/track-record/").text
    assert "of 1 right" in page
    assert "Too few to judge" in page


def test_a_poll_opened_after_the_outcome_is_not_scored(owner, people):
    discussion = settle(advised(owner), "Raise")
    polls.invite(discussion, people)
    polls.give_view(discussion, owner, "Raise", 100)
    records.record_outcome(discussion, owner, outcome="It paid.")
    assert not {"You", "The team"} & set(lines(owner))
