"""A stored discussion, printed on a terminal."""

from rich.console import Console

from discussions.exports.markdown import blocks
from discussions.terminal import cards
from discussions.transcript.shape import Document


def print_discussion(document: Document) -> None:
    console = Console()
    # One at a time, since a whole transcript would pass the parser's bounds.
    for block in blocks(document):
        console.print(cards.markdown(block), "", width=min(console.width, cards.WIDEST_CARD))
