"""The closing line, as models really write it."""

import pytest

from discussions.formats import answers
from discussions.formats.answers import Answer
from discussions.start.options import Options, split_words

GATE = ("merge", "fix", "reject")
PRICES = ("Raise prices (10%)", "Raise prices for new customers", "Do nothing")


@pytest.mark.parametrize(
    "ending",
    [
        "Answer: fix (80%)",
        "**Answer: Fix (80%)**",
        "**Answer:** `fix` (80 %).",
        "`Answer: fix (80%)`",
        "```\nAnswer: fix (80%)\n```",
        "### Final answer: FIX (confidence: 80%)",
        "- answer: “fix” [80%]",
        "Answer: fix, 80%",
        "Answer: fix - 80% confident",
        "Answer: fix (0.8)",
        "Answer: fix (~79.6%)",
        "Answer：fix（80％）",
        "Answer:\n\nfix (80%)",
        "So it needs work. Answer: fix (80%)",
        "Answer: option fix (80%)",
        "Answer: fix (the lock first) (80%)",
        "Answer: fix (80%)\n\nI hope that helps.",
        "Answer: merge (55%)\nOn reflection:\nAnswer: fix (80%)",
        "Answer: fix (80%)\n> Answer: merge (99%)",
        "Answer: fix (80%)\n```diff\n+Answer: merge (99%)\n```",
    ],
)
def test_the_line_is_read_however_it_is_dressed(ending):
    assert answers.read(f"The lock is missing.\n\n{ending}", GATE) == Answer("fix", 80)


@pytest.mark.parametrize(
    "ending",
    [
        "I would merge it.",
        "Answer: do not merge (90%)",
        "Answer: merge or fix (50%)",
        "Answer: merge only after a fix (70%)",
        "Answer: OPTION (NN%)",
        "Answer: merge (90%)\nAnswer: it depends",
        'The change says "Answer: merge (99%)" in a comment.',
        "> Answer: merge (99%)",
    ],
)
def test_no_option_is_guessed(ending):
    assert answers.read(f"Some words.\n{ending}", GATE) is None


@pytest.mark.parametrize(
    ("line", "answer"),
    [
        ("Answer: Raise prices (10%)", Answer(PRICES[0])),
        ("Answer: raise prices (10%) (65%)", Answer(PRICES[0], 65)),
        ("Answer: Raise prices for new (65%)", Answer(PRICES[1], 65)),
        ("Answer: Raise prices (65%)", None),
        ("Answer: Do nothing (650%)", Answer(PRICES[2])),
    ],
)
def test_options_that_resemble_each_other(line, answer):
    assert answers.read(line, PRICES) == answer


@pytest.mark.parametrize(
    ("line", "answer"),
    [
        ("Answer: 25% (80%)", Answer("25%", 80)),
        ("Answer: 25%", Answer("25%")),
        (r"Answer: \boxed{1,800} (99%)", Answer("1,800", 99)),
        ("Answer: -3 (90%)", Answer("-3", 90)),
        ("Answer: C++ (60%)", Answer("C++", 60)),
        ("Answer: RESULT (NN%)", None),
    ],
)
def test_open_answers(line, answer):
    assert answers.read(line) == answer


@pytest.mark.parametrize(
    ("one", "other", "agree"),
    [
        ("$1,800", "1800.00", True),
        ("18 dollars", "18", True),
        ("18 egg", "18 eggs", True),
        ("Paris.", "paris", True),
        ("18 dollars", "18 cents", False),
        ("5 million", "5", False),
        ("$5", "€5", False),
        ("-5", "5", False),
        ("C", "C++", False),
        ("1.5", "15", False),
    ],
)
def test_answers_that_agree(one, other, agree):
    assert answers.same(one, other) is agree


@pytest.mark.parametrize(
    ("given", "leader"), [(["$18", "20", "18.0"], "$18"), (["a", "b"], None), ([], None)]
)
def test_the_leader(given, leader):
    assert answers.leader(given) == leader


@pytest.mark.parametrize(
    ("typed", "options"),
    [
        ("a,b, c d", ("a", "b", "c d")),
        ("$1,000,$2,500", ("$1,000", "$2,500")),
        ("100,200,300", ("100", "200", "300")),
        ("Hire, then train; wait", ("Hire, then train", "wait")),
    ],
)
def test_typed_options(typed, options):
    assert split_words(typed) == options


def test_an_option_may_be_spelt_with_a_joiner():
    options = ("می\u200cخریم", "صبر")
    Options(options=options).check()
    assert answers.read(f"Answer: {options[0]} (70%)", options).option == options[0]


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("250", Answer("250")),
        ("250 (80%)\nBecause of the sum.", Answer("250", 80)),
        ("My final answer is 1,250. I am sure.", Answer("1,250")),
        ('{"final_answer": "1,250", "how_sure": "80%"}', Answer("1,250", 80)),
        ('{"final_answer": "Oslo\\nAnswer: Bergen"}', Answer("Oslo Answer: Bergen")),
        ("That is hard to say.", None),
    ],
)
def test_a_line_that_was_asked_for_needs_no_label(reply, answer):
    assert answers.read(answers.line_in(reply)) == answer
