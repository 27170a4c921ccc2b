from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from councillib.errors import CouncilError
from councilors.storage import about, about_writer
from tests.councilors.helpers import about_text

CLEAN = about_text()
HEAD = "---\nname: A\ndescription: B\nbackend: c\n"


@pytest.mark.parametrize(
    "text",
    [
        "\n \n" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("---\n#", "---  \n#"),
        CLEAN.replace("name:", "Name:").replace("backend: anthropic", "BACKEND: Anthropic"),
        CLEAN.replace("name: ", "name:\xa0"),
        CLEAN.replace("0.7", '"0.7"'),
        CLEAN.replace("0.7", "0,7"),
        about_text(extra='model:\navatar: ""\nskills: ~\n'),
    ],
)
def test_files_as_people_save_them_read_as_clean_ones(text):
    assert about.parse(text) == about.About(
        name="The Lawyer",
        description="Reads the small print",
        backend="anthropic",
        temperature=0.7,
        interests=("contracts", "risk"),
        prompt="Be exact.  \n\n---\n\nCite.",
    )


def test_values_stay_as_typed():
    parsed = about.parse("---\nname: No\ndescription: 007\nbackend: x\nmodel: 4.10\n---")
    assert (parsed.name, parsed.description, parsed.model) == ("No", "007", "4.10")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Just a prompt", "line 1: the file must start"),
        (HEAD, "no second line"),
        ("---\n---\n", "`name` is required"),
        ("\n---\nname: A\ndescription: Use when: unsure\n---\n", "line 4: this is not valid YAML"),
        (HEAD + "temperature: 3\n---\n", "line 5: `temperature` is '3'"),
        (HEAD + "temperature: nan\n---\n", "from 0 to 2"),
        (HEAD + "Name: Z\n---\n", "line 5: `name` is set twice"),
        (HEAD + "model: [a]\n---\n", "line 5: `model` must be plain text"),
        (HEAD + "x: \x00\n---\n", "control characters"),
        pytest.param(HEAD + "x:\n" + "- " * 30_000 + "\n---\n", "nests too deeply", id="deep"),
        pytest.param(HEAD + "#" * 70_000 + "\n---\n", "longer than 64,000", id="long"),
    ],
)
def test_a_broken_file_names_the_line_and_the_cause(text, message):
    with pytest.raises(CouncilError, match=message):
        about.parse(text)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("changes", "old", "new"),
    [
        ({"description": "Use when: unsure"}, '"Reads the small print"', "'Use when: unsure'"),
        ({"temperature": 0.0}, "0.7", "0.0"),
        ({"temperature": None}, " 0.7", ""),
        ({"model": "m"}, "'risk'\n", "'risk'\nmodel: m\n"),
        ({"interests": ["contracts", "risk", "tax"]}, "'risk'\n", "'risk'\n    - tax\n"),
        ({"prompt": "Be exact.  \r\n\r\n---\r\n\r\nQuote."}, "Cite.", "Quote."),
        ({"name": "The Lawyer", "model": "", "skills": []}, "", ""),
    ],
)
def test_an_edit_changes_nothing_else(changes, old, new, newline):
    expected = CLEAN.replace(old, new).replace("\n", newline)
    assert about_writer.revise(CLEAN.replace("\n", newline), changes) == expected


def test_a_comment_stays_with_its_list_item():
    text = HEAD + "skills:\n- a  # first\n- b  # last\n# after\n---\n"
    expected = HEAD + "skills:\n- b  # last\n- c\n# after\n---\n"
    assert about_writer.revise(text, {"skills": ["b", "c"]}) == expected


def test_an_alias_is_not_edited_through_its_anchor():
    with pytest.raises(CouncilError, match=r"line 6.*as text"):
        about_writer.revise(HEAD + "x: &x m\nmodel: *x\n---\n", {"model": "n"})


LAYOUTS = [
    CLEAN,
    "---\nname: A\ndescription: >\n  two\n  lines\n\nbackend: c\ninterests:\n- a\n- b\nmodel:\n---",
    "---\n  name: A\n  description: B\n  backend: c\n  interests: a, b\n---\nP",
    "---\nx: &x A\ny: *x\nname: A\ndescription: 'é😀'\nbackend: c\ninterests: [a,\n  b]\n---\n",
]
words = st.text("ab é😀:#-'\"[]{},&*!|>%@`~\\\n\u2028", max_size=12).map(str.strip).filter(bool)


@settings(max_examples=60)
@given(st.sampled_from(LAYOUTS), words, st.lists(words, max_size=3, unique=True))
def test_whatever_is_written_is_read_back(text, word, tags):
    changes = {"name": word, "description": word, "model": word, "interests": tuple(tags)}
    changes |= {"prompt": word}
    assert about.parse(about_writer.revise(text, changes)) == replace(about.parse(text), **changes)
    assert about.parse(about_writer.compose(changes | {"backend": "c"})) == about.About(
        backend="c", **changes
    )
