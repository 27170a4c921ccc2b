import io

import pytest
from rich.console import Console

from discussions.models import Turn
from discussions.terminal import cards

UNSPACED = "微" * 120


@pytest.mark.parametrize("width", [30, 80, 120, 240])
@pytest.mark.parametrize(
    "shape", ["{}", "- {}", "> {}", "## {}", "`{}`", "```\n{}\n```", "| a | b |\n|-|-|\n| c | {} |"]
)
def test_a_word_wider_than_its_card_is_wrapped_and_never_cut(width, shape):
    turn = Turn(kind="speech", status="failed", text=shape.format(UNSPACED), error=UNSPACED)
    console = Console(file=io.StringIO(), width=width)
    console.print(cards.side_by_side([cards.card(turn, seat) for seat in (1, 2, 3)], width))
    assert console.file.getvalue().count("微") == 3 * 2 * len(UNSPACED)
