"""Limits that keep parsing Markdown linear. Text that passes one is shown plain."""

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore

LONGEST_TEXT = 100_000
LONGEST_PARAGRAPH = 10_000
MOST_TOKENS = 20_000
MOST_BRACKETS = 200
DEEPEST = 24

_STEPS_A_LINE = 30
_MARKS = "*_~`[<&$\\\n"


class TooComplexError(Exception):
    pass


def bounded(parser: MarkdownIt) -> None:
    """A plugin that makes `parse` raise TooComplexError instead of taking long."""
    parser.options["maxNesting"] = DEEPEST
    parser.core.ruler.before("normalize", "length", _check_length)
    parser.core.ruler.after("block", "paragraphs", _check_paragraphs)
    # Being in `alt`, it also runs for each line that a table, list or blockquote looks ahead at.
    alt = ["paragraph", "reference", "blockquote", "list"]
    parser.block.ruler.before("table", "steps", _count_step, {"alt": alt})


def _check_length(state: StateCore) -> None:
    if len(state.src) > LONGEST_TEXT:
        raise TooComplexError
    state.env["steps"] = min(_STEPS_A_LINE * (state.src.count("\n") + 1), MOST_TOKENS)
    # Short rows are padded to their table's width, so a few bytes can make many cells.
    state.env["tokens"] = min(2 * len(state.src) + 100, MOST_TOKENS)


def _count_step(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    state.env["steps"] -= 1
    # Past its deepest level, the parser would drop the text.
    too_deep = state.level >= DEEPEST - 2
    if too_deep or state.env["steps"] < 0 or len(state.tokens) > state.env["tokens"]:
        raise TooComplexError
    return False


def _check_paragraphs(state: StateCore) -> None:
    """Several inline rules scan to the end of their paragraph from each mark."""
    paragraphs = [token.content for token in state.tokens if token.type == "inline"]
    if (
        any(len(each) > LONGEST_PARAGRAPH or each.count("[") > MOST_BRACKETS for each in paragraphs)
        or len(state.tokens) + sum(map("".join(paragraphs).count, _MARKS)) > MOST_TOKENS
    ):
        raise TooComplexError
