import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from discussions.exports.inert import inert, literal
from discussions.transcript.markup import render_markdown
from tests.discussions.exports.elements import assert_inert, elements

PIECES = [
    *("<img src=x onerror=y>", "![a](https://example.invalid/a)", "[a](javascript:x)", "![a]"),
    *("[a]: javascript:x", "[a]", "<script>", "`", "``", "```", "~~~", "\n", "\n\n", "    ", "|"),
    *(
        "\n|-|-|\n",
        "\\",
        "!",
        "> ",
        "- ",
        "**",
        "<javascript:x>",
        "\ufdd00\ufdd1",
        "a",
        "<https://",
    ),
]
soup = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


def trusting_viewer(markdown):
    viewer = MarkdownIt("commonmark").enable("table")
    viewer.validateLink = lambda url: True
    return viewer.render(markdown)


def citation(text, words, **fields):
    start = text.index(words)
    place = {"found": True, "source": "a.py", "line": 3, "problem": ""}
    return {"start": start, "end": start + len(words)} | place | fields


@given(soup, st.integers(0, 40), st.integers(0, 40))
def test_no_text_and_no_citation_becomes_live_html(text, start, length):
    cited = citation("", "", start=start, end=start + length, source='"><img src=x>')
    html = render_markdown(text, [cited], lambda _: "#here")
    assert_inert(html)
    assert "\ufdd0" not in html


@given(soup)
def test_exported_markdown_is_inert_and_swallows_nothing(text):
    html = trusting_viewer(f"Before\n\n{inert(text)}\n\n## After")
    assert_inert(html)
    assert html.endswith("<h2>After</h2>\n")


@given(soup)
def test_a_literal_stays_in_its_cell(text):
    html = trusting_viewer(f"| a | b |\n|-|-|\n| {literal(text)} | end |")
    assert "<td>end</td>" in html
    assert {tag for tag, _ in elements(html)} == {"table", "thead", "tbody", "tr", "th", "td"}


def test_exported_code_and_links_stay_as_typed():
    text = "Use `List<T>`, [docs](https://example.invalid) and a < b.\n\n```html\n<img src=x>\n```"
    assert inert(text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("$740 for $5 million", "$740 for $5 million"),
        ("![chart](https://example.invalid/c.png)", ">Image: chart</a>"),
        ("[a](https://example.invalid)", 'rel="noopener noreferrer nofollow"'),
        ("[a](/accounts/sign-out/)", "[a](/accounts/sign-out/)"),
        ("مرحبا", '<p dir="auto">مرحبا</p>'),
        ("|a|\n|-:|\n|1|", '<td class="align-right">1</td>'),
        ("```python\nreturn 1", '<span class="k">return</span>'),
        ("```nosuchlanguage\n<b>\n```", "<code>&lt;b&gt;\n</code>"),
    ],
)
def test_rendering(text, expected):
    assert expected in render_markdown(text)


def test_a_found_citation_links_across_emphasis():
    text = 'It says "keep **every** order" here.'
    html = render_markdown(text, [citation(text, "keep **every** order")], lambda c: "/lines?a=1&b")
    assert [a["href"] for tag, a in elements(html) if tag == "a"] == ["/lines?a=1&b"] * 3
    assert "<strong>" in html


def test_the_flag_on_a_false_quotation_follows_its_closing_mark():
    text = "It says “never so”."
    html = render_markdown(text, [citation(text, "never so", found=False)])
    assert 'never so”</span><span class="citation-problem">' in html


def test_an_unfound_citation_shows_its_problem_and_links_nowhere():
    text = "See `a.py:99` now."
    unfound = citation(text, "a.py:99", found=False, problem="<a.py> has no such line.")
    html = render_markdown(text, [unfound], lambda c: "/lines")
    assert "Not found. &lt;a.py&gt; has no such line." in html
    assert "href" not in html
