import pytest
from hypothesis import given
from hypothesis import strategies as st

from councillib.providers.reasoning import ReasoningFilter


def answer(pieces, truncated=False):
    sieve = ReasoningFilter()
    for piece in pieces:
        sieve.feed(piece)
    sieve.finish(truncated=truncated)
    return sieve.answer


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\n<think>a < b</think>\n\nYes.", "Yes."),
        ("One <think>a</think>two<think>b</think>.", "One two."),
        ("<think>never closed", ""),
        ("Models write <think> first.", "Models write <think> first."),
        ("Strip `<think>` and `</think>`.", "Strip `<think>` and `</think>`."),
        ("Let me see.\n</think>\n\nYes.", "Yes."),
        ("a < b <thin", "a < b <thin"),
    ],
)
def test_reasoning_is_removed_and_mentions_are_kept(text, expected):
    assert answer([text]) == answer(text) == expected


def test_reasoning_cut_by_the_output_limit_stays_hidden():
    assert answer(["Yes. <think>but what"], truncated=True) == "Yes."


@given(st.lists(st.sampled_from(["<think>", "</think>", "<", "<th", "ink>", "`", "a", "\n"])))
def test_where_the_chunks_break_makes_no_difference(pieces):
    text = "".join(pieces)
    assert answer(pieces) == answer([text]) == answer(text)
