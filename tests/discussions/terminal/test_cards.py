import io

import pytest
from rich.console import Console

from discussions.models import Turn
from discussions.terminal import cards
from discussions.transcript.document import turn_entry

UNSPACED = "微" * 120


@pytest.mark.parametrize("width", [30, 80, 120, 240])
@pytest.mark.parametrize(
    "shape", ["{}", "- {}", "> {}", "## {}", "`{}`", "```\n{}\n```", "| a | b |\n|-|-|\n| c | {} |"]
)
def test_a_word_wider_than_its_card_is_wrapped_and_never_cut(width, shape):
    turn = Turn(kind="speech", status="failed", text=shape.format(UNSPACED), error=UNSPACED)
    console = Console(file=io.StringIO(), width=width)
    console.print(cards.side_by_side([cards.card(turn_entry(turn, None)) for _ in range(3)], width))
    assert console.file.getvalue().count("微") == 3 * 2 * len(UNSPACED)


def shown(renderable, width=80):
    console = Console(file=io.StringIO(), width=width)
    console.print(renderable)
    return "\n".join(line.strip() for line in console.file.getvalue().strip().split("\n"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("12*40*52 in __init__.py", "12*40*52 in __init__.py"),
        ("$740 for $5 million", "$740 for $5 million"),
        (r"\(\frac{a+b}{c} \times 10^6\)", "(a+b)/c × 10⁶"),
        (r"$2\frac{1}{2} + \sqrt{x_1 + 1}$", "2(1/2) + √(x₁ + 1)"),
        (r"$\frac{1}{2x} = (1+r)^{-t}$", "1/(2x) = (1 + r)^(−t)"),
        (r"$$\begin{aligned}a&=b\\&=c\end{aligned}$$", "a = b\n= c"),
        (r"$\binom{n}{k}$", r"$\binom{n}{k}$"),
        ("See https://example.invalid/a_b.", "See https://example.invalid/a_b."),
        ("这是**「重要」**的", "这是「重要」的"),
        ("List<String> [bold]a[/] &#27;", "List<String> [bold]a[/] \ufffd"),
        ("```python\nif a:\n    b\n```", "if a:\nb"),
    ],
)
def test_a_model_is_shown_as_it_wrote(text, expected):
    assert shown(cards.markdown(text)) == expected


def test_a_line_break_in_a_cell():
    assert shown(cards.markdown("|h|\n|-|\n|one<br>two|")).endswith("one\ntwo")


def test_a_table_with_more_columns_than_fit_loses_nothing():
    table = "|h" * 30 + "|\n" + "|-" * 30 + "|\n" + "|x" * 30 + "|"
    assert shown(cards.markdown(table), width=36).count("x") == 30


def test_an_interjection_is_not_markdown():
    turn = Turn(kind="interjection", status="complete", text="# Is *a* [red]in[/] `b`?")
    assert turn.text in shown(cards.card(turn_entry(turn, None)))


def test_a_turn_in_progress_lays_out_only_its_end():
    assert shown(cards.markdown("- a\n\nb\n\n" * 500 + "c", last_blocks=2)) == "b\n\nc"
