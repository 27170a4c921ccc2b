"""What a model or a person wrote is what a page and a Markdown viewer show."""

import re
from html import unescape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from discussions.exports.inert import inert, typed
from discussions.transcript.markup import render_markdown, render_typed
from tests.discussions.exports.elements import assert_inert, elements
from tests.discussions.test_markup import soup, trusting_viewer

everywhere = pytest.mark.parametrize(
    "render", [render_markdown, lambda text: trusting_viewer(inert(text))], ids=["page", "export"]
)


def words(html):
    return unescape(re.sub("<[^>]*>", "", html)).strip().replace("\u200b", "")


@everywhere
@pytest.mark.parametrize(
    "text",
    [
        "12*40*52 = 24,960",
        "price*units*(1-tax)*12 and 5%*$20*-3",
        "2**10 + 2**20, or (1+r)**n - x**y",
        "12元*3个*4天 и цена*часы*дни",
        "__init__.py, __name__ and a_b_c",
        "count(*) over src/*/a/*.py and *.js",
        "$740 for $5 million, $5-$10, US$5 or 6$, $HOME/$USER, $$ or $$$",
        "每月$5，每年60$。",
        "Use <br> to break a line",
        "[1]: https://example.invalid/a",
    ],
)
def test_signs_are_kept(render, text):
    html = render(text)
    assert words(html) == text
    assert "<math" not in html


@everywhere
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("**12*40*52** and *so*", "<strong>12*40*52</strong> and <em>so</em>"),
        ("**S**pecific, **Cost**(net)", "<strong>S</strong>pecific, <strong>Cost</strong>(net)"),
        ("`**kw` is x**y", "<code>**kw</code> is x**y"),
        ("这是**「重要」**的", "<strong>「重要」</strong>"),
        ("**注意：**这是*重点*吧", "<strong>注意：</strong>这是<em>重点</em>"),
        ("**비용(연간)**은", "<strong>비용(연간)</strong>"),
        ("و**«مهم»** جدا", "<strong>«مهم»</strong>"),
        ("|a|\n|-|\n|b<br>c `<br>`|", "c <code>&lt;br&gt;</code>"),
    ],
)
def test_emphasis_and_code(render, text, expected):
    assert expected in render(text).replace("\u200b", "")


@everywhere
def test_a_line_break_in_a_cell(render):
    assert re.search(r"<td>b<br>\s*c</td>", render("|a|\n|-|\n|b<br>c|"))


@everywhere
@pytest.mark.parametrize(
    "form", ["See {}.", "({})", "**{}**", "见{}。", "[{0}]({0})", "<{}>", "|a|\n|-|\n|{}|"]
)
def test_an_address_is_one_link(render, form):
    address = "https://example.invalid/a_(b)/__c__/d?e=1&f=2"
    found = elements(render(form.format(address)))
    assert [attributes["href"] for tag, attributes in found if tag == "a"] == [address]


def test_a_row_with_too_many_cells_loses_none():
    assert "<td>2 | 3</td>" in render_markdown("|a|b|\n|-|-|\n|1|2 | 3|")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("$x^2$", "<math><msup><mi>x</mi><mn>2</mn></msup></math>"),
        (r"So \(\frac{a}{b}\).", "<mfrac>"),
        (r"$\$740 \times 12$", "<mn>740</mn>"),
        (r"$\sqrt{x}$", "√"),
        ("$5% * n$", "<mi>n</mi>"),
        ("$$E = mc^2$$", '<math display="block">'),
        ("So:\n\\[\na\n=\nb\n- c\n\\]", "<mi>c</mi></math>"),
        (r"$$\begin{aligned}a&=b\end{aligned}$$", '<mtd class="align-right">'),
        (r"$\text{<img>}$", "&lt;img&gt;"),
        (r"$\nosuch{a_1}*b*c$", r">$\nosuch{a_1}*b*c$<"),
        (r"As \[1\] says", "As [1] says"),
    ],
)
def test_formulas(text, expected):
    assert expected in render_markdown(text)


def test_an_exported_formula_has_the_dollar_signs_that_viewers_know():
    assert inert("\\( a*b*c \\) so\n\\[\nx_1\n\\]") == "$a*b*c$ so\n$$\nx_1\n$$"


@given(soup | st.text("a1 \n*_#$&;-.:()!", max_size=12))
def test_a_person_is_shown_exactly_as_typed(text):
    for html in (render_typed(text), trusting_viewer(typed(text))):
        assert_inert(html)
        assert words(html) == text.strip()


def test_an_ordinary_question_is_exported_as_a_sentence():
    assert typed("Should we move, or stay?") == "Should we move, or stay?"
