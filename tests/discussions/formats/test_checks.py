import json

import pytest

from discussions.formats import own_words, position_map, prompts
from discussions.formats.ballots import count_ballots
from discussions.formats.values import Kind, Said, Transcript, TurnStatus
from discussions.formats.verdict import TRIAGE
from discussions.formats.verdict_rules import check_disagreement, check_verdict
from tests.discussions.formats.play import agenda, play, said

VERDICT = """\
## Council Verdict
**Confidence:** Medium
### Consensus Answer
Keep the monolith.
```sh
# Key Insights
```
### Key Insights
- Deploys are the bottleneck.
### Dissenting Points
- The Contrarian would split billing now.
### Recommended Action
Measure deploy time."""


def test_a_well_formed_verdict_passes():
    checked = check_verdict(VERDICT)
    assert (checked.misses, checked.data) == ((), {"confidence": "Medium"})


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("Medium", "High | Medium | Low", "Confidence"),
        ("Medium", "Medium-High", "Confidence"),
        ("## Council Verdict", "", "Council Verdict"),
        ("- The Contrarian would split billing now.", "- None.", "Dissenting Points"),
        ("- The Contrarian would split billing now.", "- There was no real dissent.", "Dissenting"),
        ("- Deploys", "Deploys", "bullets"),
        ("### Recommended Action", "", "Recommended Action"),
    ],
)
def test_a_missed_rule_is_named_and_nothing_is_invented(old, new, named):
    text = VERDICT.replace(old, new)
    checked = check_verdict(text)
    assert checked.text == text
    assert [named in miss for miss in checked.misses] == [True]


@pytest.mark.parametrize(
    ("text", "disagrees"),
    [
        ("Fine.\n### Disagreement\nThe cache is not safe.", True),
        ("### Disagreement\nNone of the three plans handles a crash.", True),
        ("### Disagreement\nNone.", False),
        ("### Disagreement\nI agree with everything.", False),
        ("I disagree, somewhere in here.", False),
    ],
)
def test_the_contrarian_must_disagree_in_a_section(text, disagrees):
    assert (not check_disagreement(text).misses) == disagrees


@pytest.mark.parametrize("text", ["No need.", '{"debate": "no"}', "{", "[]"])
def test_an_unreadable_triage_means_debate(text):
    assert TRIAGE.check(text).data == {"debate": True}


def first_ballot():
    steps, ended = play(agenda("review"))
    return next(step for step in steps if step.kind == Kind.BALLOT), steps, Transcript(ended)


@pytest.mark.parametrize(
    "text",
    [
        "A is best; B failed before but is fixed",
        '{"ranking": ["A"]}',
        '{"ranking": ["A", "A"]}',
        '{"ranking": "AB"}',
    ],
)
def test_a_vote_is_never_read_from_prose_or_a_broken_ballot(text):
    checked = first_ballot()[0].task.check(text)
    assert checked.misses
    assert not checked.data


def test_a_ballot_is_read_back_to_seats_even_from_a_code_fence():
    ballot, _, transcript = first_ballot()
    checked = ballot.task.check(
        '```json\n{"ranking": ["b", "Answer A"], "reason": "x\\u001b"}\n```'
    )
    assert checked.data["ranking"] == [transcript.turns[key].seat for key in reversed(ballot.sees)]
    assert "\x1b" not in checked.text


@pytest.mark.parametrize("prose", ["I weighed {cost, risk}.", 'A sets {"x": 1}, and B opens {"'])
def test_a_ballot_is_read_after_prose_with_braces(prose):
    checked = first_ballot()[0].task.check(f'{prose}\n{{"reason": "x", "ranking": ["B", "A"]}}')
    assert len(checked.data["ranking"]) == 2


def test_a_reviewer_is_not_told_who_wrote_what():
    ballot, steps, _ = first_ballot()
    signed = Transcript(said(step, text=f"As {step.speaker.name}, I say go.") for step in steps)
    parts = prompts.user_message(
        "Go?", prompts.Earlier(), ballot, signed, room=9999, small=False
    ).parts
    assert "[Answer A]:\nAs [name withheld], I say go." in parts
    assert "Seat" not in "".join(parts)


def test_ballots_are_counted_with_ties_and_abstentions():
    names = {1: "one", 2: "two", 3: "three", 4: "four"}
    ranking = count_ballots(names, {1: [2, 3, 4], 2: [1, 3, 4], 3: [], 4: [3, 1, 2]})
    assert [(s.place, s.name, s.score, s.first_places) for s in ranking.standings] == [
        (1, "one", 75, 1),
        (2, "three", 67, 1),
        (3, "two", 50, 1),
        (4, "four", 0, 0),
    ]
    assert ranking.abstained == ["three"]
    assert [s.place for s in count_ballots(names, {1: [2, 3], 2: [3, 1], 3: [1, 2]}).standings] == [
        1,
        1,
        1,
    ]


def test_the_position_map_verifies_moves_and_counts_for_itself():
    words = {
        (1, 1): "Split it.",
        (1, 2): "I now think we should wait a year.",
        (2, 1): "Wait.",
        (2, 2): "Hm.",
        (3, 1): "Eh.",
    }
    turns = [
        Said(
            f"{seat}-{number}",
            Kind.SPEECH,
            number,
            seat,
            seat,
            f"S{seat}",
            TurnStatus.COMPLETE,
            text,
        )
        for (seat, number), text in words.items()
    ]
    quote = "I now think we should wait a year"
    answer = {
        "options": ["Split", "Wait"],
        "stances": [
            {"councilor": "S1", "first": "split", "last": "Wait", "quote": quote},
            {"councilor": "S2", "first": "Wait", "last": "Split", "quote": quote},
            {"councilor": "S3", "first": "Other", "last": "Wait", "quote": ""},
        ],
    }
    data = position_map.task(turns).check(json.dumps(answer)).data
    assert [(s["name"], s["verified"]) for s in data["stances"]] == [("S1", True), ("S2", False)]
    assert data["tally"] == [
        {"option": "Split", "first": 1, "last": 1},
        {"option": "Wait", "first": 1, "last": 1},
    ]
    assert data["unplaced"] == ["S3"]


@pytest.mark.parametrize(
    "label",
    [
        "The Critic: ",
        "[The Critic]: ",
        "**The Critic:** ",
        "**The Critic**: ",
        "[The Critic (you), round 2]:\n",
    ],
)
def test_a_councilors_own_label_is_dropped(label):
    assert own_words.without_own_label(f"{label}**No.**", "The Critic") == "**No.**"


@pytest.mark.parametrize(
    "label",
    [
        "[The Strategist]:",
        "**[The Strategist, round 2]:**",
        "[owner, a person following the discussion]:",
    ],
)
def test_lines_for_another_speaker_are_dropped(label):
    assert (
        own_words.before_other_voices(
            f"No.\n\n{label} Yes.", ["The Strategist"], bare_names_too=False
        )
        == "No."
    )


def test_answering_a_colleague_by_name_is_kept():
    text = "No.\n\n**The Strategist:** your moat is imaginary.\n\n[1]: https://example.com"
    assert own_words.before_other_voices(text, ["The Strategist"], bare_names_too=False) == text


def test_a_long_discussion_is_shortened_fairly_and_says_so():
    steps, _ = play(agenda("freeform"))
    long = Transcript(
        said(step, text="长" * 5_000 if step.position == 1 else "Brief.") for step in steps
    )
    conclusion = next(step for step in steps if step.kind == Kind.CONCLUSION)
    fitted = prompts.user_message(
        "Go?", prompts.Earlier(), conclusion, long, room=1_000, small=False
    )
    assert fitted.notice
    assert sum(map(prompts.tokens_in, fitted.parts)) <= 1_000
    assert sum(part.endswith("Brief.") for part in fitted.parts) == 4
