"""No text makes rendering slow or its HTML huge. Work is counted, never timed."""

import sys
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pygments.lexer import RegexLexer
from pygments.token import Keyword, Text

from discussions.exports.inert import inert
from discussions.transcript import bounds, dialect, highlighting
from discussions.transcript.formulas import Formula, as_mathml
from discussions.transcript.highlighting import Highlighter
from discussions.transcript.markup import most_html, render_markdown

UNITS = [*"*_`[]()<>&$\\|#-!a1 \n", "\n\n", "> ", "- ", "```", "](", "$$", "\\(", "http://", "长"]


def calls(function, text):
    dialect._remembered_children.cache_clear()
    counter = count()
    sys.setprofile(lambda *_: next(counter))
    try:
        function(text)
    finally:
        sys.setprofile(None)
    return next(counter)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(UNITS), min_size=1, max_size=4).map("".join))
def test_work_grows_no_faster_than_the_text(unit):
    def render(text):
        return render_markdown(text), inert(text)

    render(unit * 2)
    assert calls(render, unit * 160) < 5 * calls(render, unit * 40) + 20_000


@pytest.mark.parametrize(
    "text",
    [
        "word\n\n" * bounds.LONGEST_TEXT,
        "&a " * bounds.LONGEST_PARAGRAPH,
        "[a](" * 2_000,
        "> # a\nb\n" * 500,
        ">" * 99 + " deep",
        "|a" * 200 + "|\n" + "|-" * 200 + "|\n" + "b\n" * 300,
        "*a* b\n\n" * 6_000,
    ],
    ids=["long", "paragraph", "brackets", "lookahead", "deep", "padded table", "many marks"],
)
def test_past_a_bound_the_whole_text_is_shown_plain(text):
    html = render_markdown(text)
    assert html.startswith('<p class="typed"')
    assert html.replace("&amp;", "&").replace("&gt;", ">").count(text) == 1
    assert inert(text).startswith("```text\n")


def test_html_has_a_bound_even_with_citations():
    text = "a.py:1 " * 1_000
    found = {"found": True, "source": "a.py", "line": 1}
    cited = [found | {"start": at, "end": at + 6} for at in range(0, len(text), 7)]
    assert len(render_markdown(text, cited, lambda _: "/" * 400)) <= most_html(len(text))


def test_only_so_much_of_a_text_is_highlighted():
    html = render_markdown(("```python\n" + "pass\n" * 200 + "```\n") * 40)
    assert html.count('class="k"') == highlighting.MOST_CHARACTERS // len("pass\n")


def test_a_pattern_that_would_never_end_is_stopped(monkeypatch):
    class Endless(RegexLexer):
        tokens = {"root": [(r"(a|aa)+\1$", Keyword), (r"(?s).", Keyword)]}

    monkeypatch.setattr(highlighting, "_lexer", lambda _: Endless())
    code = "a" * 200 + "!"
    assert Highlighter().pieces(code, "c") == ((Text, code),)


def test_highlighting_ends_when_its_time_is_spent(monkeypatch):
    ticks = count()
    monkeypatch.setattr(highlighting.time, "thread_time", lambda: next(ticks) / 100)
    html = render_markdown("".join(f"```c\n{'int a;' * 300}{n}\n```\n" for n in range(5)))
    assert "<span" not in html
    assert next(ticks) < 40


@pytest.mark.parametrize("latex", ["{" * 900 + "}" * 900, r"\def\a{{\a}}\a"])
def test_a_formula_that_could_overflow_the_stack_is_not_converted(latex):
    assert as_mathml(Formula(latex, False, latex)) == ""
