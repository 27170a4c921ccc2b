from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from councillib.documents.source import Source
from discussions.evidence.citations import MOST_QUOTATIONS, check_citations, contains_quote
from discussions.evidence.matching import WINDOW_CHARS

TRUE = "A turn is saved before its first token"
OTHER = "It is unsafe to run this job twice"
FALSE = "Every turn is thrown away on restart"
TEXTS = {
    "app/runner.py": f"import os\n\n# A turn is saved before\n# its first token.\n\n# {OTHER}.\n",
    "app/models.py": "class Turn:\n    pass\n",
    "lib/models.py": "class Seat:\n    pass\n",
    "Q3 report (final).pdf": "Sales\n团队太小，微服务会\n拖慢交付的速度。\n",
    "Makefile": "test:\n",
    "bin/redis": "run\n",
}
SOURCES = [Source(name, "file", text, len(text)) for name, text in TEXTS.items()]


def check(text, also_said=(), sources=SOURCES):
    return [
        (each.source, each.line, each.end_line) if each.found else None
        for each in check_citations(text, sources, also_said)
    ]


def runner(line, end_line=None):
    return "app/runner.py", line, end_line or line


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("See app/runner.py:3.", runner(3)),
        ("See `./app/runner.py:3-4`", runner(3, 4)),
        ("(**runner.py:L3–L6**)", runner(3, 6)),
        ("_runner.py:3_", runner(3)),
        ("见runner.py:3的注释", runner(3)),
        ("app\\runner.py:3:14", runner(3)),
        ("In Q3 report (final).pdf:1", ("Q3 report (final).pdf", 1, 1)),
        ("Makefile:1", ("Makefile", 1, 1)),
        *[(f"runner.py:{lines}", None) for lines in ("7", "0", "3-70", "4-3")],
        *[(f"{name}:1", None) for name in ("gone.py", "lib/runner.py", "my_runner.py")],
        ("models.py:1", None),
    ],
)
def test_references(text, expected):
    assert check(text) == [expected]


@pytest.mark.parametrize(
    "text",
    [
        "At 10:30, a ratio of 3:1, John 3:16",
        "localhost:8000 example.com:443 10.0.0.1:80 redis:6379 db.internal:5432",
        "https://example.py:8443/a python:3.11 llama3.2:1b",
        'The so-called "safe mode" on a 13" screen and also on a 15" one',
        f'```python\nprint("{FALSE}")  # gone.py:3\n```',
        f'- Try:\n\n  ~~~\n  print("{FALSE}")\n  ~~~',
        f'Call `print("{FALSE}")` first.',
        f"> **Note:** {FALSE}",
    ],
)
def test_what_is_not_a_citation(text):
    assert check(text) == []


@pytest.mark.parametrize(
    "form",
    [
        *(f"It says {marks}" for marks in ('"{}."', "“{}”", "„{}“", "‘{}’", "« {} »", '\n> "{}"')),
        "> {}\n> — notes",
        '"{}," the report says.',
        '"{}" (runner.py)',
        'In the contract: "{}"',
        'The docs say "{}"',
        'I would ask why the memo says "{}"',
        'The plan makes two claims:\n- First\n- "{}"',
        'Add more staff, because the report says "{}"',
        "Laut Bericht: „{}“",
    ],
)
def test_quotations(form):
    assert check(form.format(TRUE)) == [runner(3, 4)]
    assert check(form.format(FALSE)) == [None]


@pytest.mark.parametrize(
    "lead_in", ["", "My advice:", "## In short", "The report says little. The bottom line:"]
)
def test_a_blockquote_for_emphasis_is_linked_if_found_and_never_flagged(lead_in):
    assert check(f"{lead_in}\n\n> {TRUE}") == [runner(3, 4)]
    assert check(f"{lead_in}\n\n> {FALSE}") == []


@pytest.mark.parametrize(
    "lead_in",
    ["The author writes:", "According to the plan,", "From `runner.py`:", "runner.py 说："],
)
def test_a_blockquote_credited_to_a_source_is_flagged(lead_in):
    assert check(f"{lead_in}\n\n> {FALSE}\n>\n> {FALSE}") == [None, None]


@pytest.mark.parametrize(
    "form",
    [
        'Say "{}" to the board.',
        "A slogan: “{}”",
        'The report is weak, so tell them: "{}"',
        'Add a clause to the contract that says "{}".',
        'Add this to the contract: "{}"',
        'Change the readme to "{}".',
        'runner.py:3 should say "{}"',
        'The report says little. "{}" is my motto.',
        'The message is simple: "{}"',
        'Put this in the plan. I suggest:\n\n> "{}"',
        "建议对董事会说：“{}”",
    ],
)
def test_a_councilors_own_words_are_not_flagged(form):
    assert None not in check(form.format(FALSE))


PDF = Source("plan.pdf", "file", f"[Page 1]\nSales\n[Page 2]\n{TRUE}\nEnd\n", 0)
BOOK = Source("b.xlsx", "file", "[Sheet Q1 Budget]\nRow | A | B\n1 | a | b\n7 | c | d\n", 0)
DIFF = Source("stdin", "file", "--- a/x/y.py\n+++ b/x/y.py\n@@ -90 +90 @@\n+new\n", 0)


@pytest.mark.parametrize(
    ("text", "sources", "expected"),
    [
        ("See line 3.", SOURCES[:1], [runner(3)]),
        ("See line 900.", SOURCES, [None]),
        ("Line 1,200 is wrong", SOURCES, [None]),
        ("See line 1.", SOURCES, []),
        ("lines 3-5 of `runner.py`", SOURCES, [runner(3, 5)]),
        ("lines 3 to 5 of app/models.py.", SOURCES, [None]),
        ("In app/models.py, the check on line 5", SOURCES, [None]),
        ("line 1 of gone.py", SOURCES, [None]),
        ("Q3 report (final).pdf, line 2", SOURCES, [("Q3 report (final).pdf", 2, 2)]),
        ("Page 2 says so", [PDF], [("plan.pdf", 3, 5)]),
        ("(plan.pdf, pp. 1–2)", [PDF], [("plan.pdf", 1, 5)]),
        ("page 44 of the report", [PDF], [None]),
        (f'Page 1 of plan.pdf says "{TRUE}"', [PDF], [None, ("plan.pdf", 4, 4)]),
        (f'"{TRUE}" (plan.pdf, p. 2)', [PDF], [("plan.pdf", 4, 4), ("plan.pdf", 3, 5)]),
        ("page 44, with no pages attached", SOURCES, []),
        ("page 9 of Google, product line 70, line 80 of my draft", [PDF], []),
        ("Try:\n```\na\nb\n```\nLine 2 does it.", SOURCES[:1], []),
        ("In 'Q1 Budget'!B7", [BOOK], [("b.xlsx", 4, 4)]),
        ("In Q1 Budget!$A$1:B7", [BOOK], [("b.xlsx", 3, 4)]),
        ("Q1 Budget!B8, Q1 Budget!Z7 and Costs!B7", [BOOK], [None] * 3),
        ("Costs!B7, with no sheets attached", SOURCES, []),
        ("x/y.py:90, or line 90, but not z.py:90", [DIFF], [None]),
    ],
)
def test_lines_pages_and_cells_in_words(text, sources, expected):
    assert check(text, sources=sources) == expected


def test_a_turn_makes_only_so_many_scans_of_the_sources():
    assert len(check(f'It says "{FALSE}".\n\n' * 500)) == MOST_QUOTATIONS


def test_a_chinese_quotation_across_lines():
    assert check("报告说“团队太小，微服务会拖慢交付”。") == [("Q3 report (final).pdf", 2, 3)]


@pytest.mark.parametrize(
    "form",
    [
        '"{quote}" (`{at}`)',
        '`{at}` says: "{quote}"',
        "“{quote}”, in {at}",
        "From {at}:\n\n> {quote}",
        "> {quote}\n> — `{at}`",
        "> {quote} ({at})",
        "> {at}: {quote}",
    ],
)
def test_a_quotation_must_be_at_the_line_beside_it(form):
    def results(quote, line):
        return set(check(form.format(quote=quote, at=f"runner.py:{line}")))

    assert results(TRUE, 3) == {runner(3), runner(3, 4)}
    assert results(TRUE, 1) == {None, runner(3, 4)}
    assert results(FALSE, 3) == {None}


@pytest.mark.parametrize(
    "text",
    [
        f'runner.py:3 says "{TRUE}", runner.py:6 says "{OTHER}"',
        f'- "{TRUE}" (runner.py:3)\n- "{OTHER}" (runner.py:6)',
        f'runner.py:1 imports it. Elsewhere, "{TRUE}". And runner.py:2 is blank',
    ],
)
def test_a_quotation_is_not_held_against_another_reference(text):
    assert None not in check(text)


def test_another_speakers_words_are_not_a_citation_unless_put_in_a_file():
    assert check(f'runner.py:3 contradicts "{FALSE}"', [FALSE]) == [runner(3)]
    assert check(f'runner.py:3 says "{FALSE}"', [FALSE]) == [None]
    assert check(f'"{TRUE}"', [TRUE]) == [runner(3, 4)]


@pytest.mark.parametrize(
    ("text", "quote"),
    [
        ("It’s **very**\n  late — go", "it's very late -- go."),
        ("the ﬁrst [big](https://example.com) day", "The first *big* day"),
        ("one two three four five", "one two … five"),
        ("one two three four five", "...two [...] four"),
        ("call save\\_turn now", "call `save_turn` now"),
        ("the end of\n[Page 2]\nthe story", "end of the story"),
        ("Risks:\n- **cost**\n- delay\n\n## Next", "Risks: - cost - delay ## Next"),
        ("the plan works", "[T]he plan works"),
    ],
)
def test_harmless_differences_are_tolerated(text, quote):
    assert contains_quote(text, quote)


@pytest.mark.parametrize(
    ("text", "quote"),
    [
        ("unsafe to run", "safe to run"),
        ("you can't", "you can"),
        ("costs $5,000", "costs $5"),
        ("1.5 million", "5 million"),
        ("if a < b", "if a > b"),
        ("it is not safe", "it is safe"),
        ("one two three", "three … one"),
        ("anything", "…"),
    ],
)
def test_differences_of_meaning_are_not(text, quote):
    assert not contains_quote(text, quote)


PARTS = [
    " says ",
    "line 3",
    " of ",
    "runner.py",
    TRUE,
    FALSE,
    "runner.py:3",
    "x.py:9",
    *"\"“”`>\n\r…(*-' 长",
    "\n> ",
    "\n\n",
    "```",
]


@given(st.lists(st.sampled_from(PARTS), max_size=25).map("".join))
def test_offsets_are_true_and_never_overlap(text):
    citations = check_citations(text, SOURCES, [])
    assert all(text[each.start : each.end] == each.text for each in citations)
    assert all(first.end <= second.start for first, second in pairwise(citations))


@pytest.mark.parametrize("shift", [-30, -10, 0, 10])
def test_a_quotation_is_found_across_the_windows_of_a_long_source(shift):
    lines = (2 * WINDOW_CHARS + shift) // 10
    text = "some word\n" * lines + TRUE.replace(" ", "\n") + "\nsome word" * 9_000
    found = check(
        f'long.txt:{lines + 1} says "{TRUE}"', sources=[Source("long.txt", "file", text, 0)]
    )
    assert found == [("long.txt", lines + 1, lines + 1), ("long.txt", lines + 1, lines + 8)]
