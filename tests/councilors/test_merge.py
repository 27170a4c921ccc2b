import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from councilors.storage import about, about_writer, merge
from tests.councilors.helpers import about_text

BASE = about_text(prompt="One.\nTwo.\nThree.", extra="notes: |\n  # kept\n  as text\n\nempty:\n")


def edited(*changes, text=BASE):
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    return text


def merged(mine, theirs, base=BASE):
    return merge.text(base, mine, theirs, is_about=True)


@pytest.mark.parametrize(
    ("mine", "theirs"),
    [
        (("small print", "fine print"), ("{floor: 3}", "{floor: 4}")),
        (("anthropic", "openai"), ("0.7", "0.2")),
        (("One.", "First."), ("Two.", "Second.")),
        (("Two.\n", ""), ("Three.", "Third.")),
        (("Two.", "Second."), ("Three.", "Two and a half.\nThree.")),
        (("Three.", "Third."), ("Three.\n", "Three.\nFour.\n")),
        (("# Kept by the team", "# Ours"), ("The Lawyer", "Counsel")),
        (("    - 'risk'\n", "    - 'risk'\n    - tax\n"), ("temperature: 0.7\n", "")),
        (("as text", "as prose"), ("empty:", "empty: no")),
    ],
)
def test_neighbouring_changes_are_both_kept(mine, theirs):
    both = edited(theirs, mine)
    assert merged(edited(mine), edited(theirs)) == merge.Outcomes(both, both)
    assert merged(edited(theirs), edited(mine)) == merge.Outcomes(both, both)


def test_two_new_fields_are_both_kept():
    outcomes = merged(
        about_writer.revise(BASE, {"model": "m"}), about_writer.revise(BASE, {"effort": "low"})
    )
    fields = about.parse(outcomes.theirs)
    assert not outcomes.clash
    assert (fields.model, fields.effort) == ("m", "low")


def test_one_field_added_in_two_places_is_a_clash():
    outcomes = merged(edited(("name:", "model: a\nname:")), edited(("empty:", "empty:\nmodel: b")))
    assert about.parse(outcomes.mine).model == "a"
    assert about.parse(outcomes.theirs).model == "b"


def test_a_choice_decides_only_what_both_changed():
    mine = edited(("One.", "1."), ("Two.", "2."), ("0.7", "1"))
    theirs = edited(("Two.", "II."), ("Three.", "III."), ("anthropic", "google"))
    both = edited(("One.", "1."), ("Three.", "III."), ("0.7", "1"), ("anthropic", "google"))
    assert merged(mine, theirs) == merge.Outcomes(
        both.replace("Two.", "2."), both.replace("Two.", "II.")
    )


def test_a_line_that_both_added_is_not_doubled():
    mine = edited(("One.", "One.\nNew."))
    assert merged(mine, edited(("One.", "First.\nNew."))).theirs.count("New.") == 1


def test_line_endings_are_no_change():
    theirs = edited(("Two.", "Second.")).replace("\n", "\r\n")
    assert merged(edited(("One.", "First.")), theirs).mine == theirs.replace("One.", "First.")


def test_a_merge_that_would_break_the_file_is_a_choice_between_whole_files():
    base = "---\nname: A\ndescription: B\nbackend: c\n---\n"
    mine, theirs = (
        "---\n  name: A\n  description: B\n  backend: c\n---\n",
        base[:-4] + "x: 1\n---\n",
    )
    assert merged(mine, theirs, base) == merge.Outcomes(mine, theirs)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.sampled_from(["", "mine", "theirs", "both", "same"]), min_size=1, max_size=12))
def test_each_line_comes_from_whoever_changed_it(editors):
    def text(*sides):
        def line(number, editor):
            changed = {"both": sides[:1], "same": sides and ["same"]}.get(
                editor, {editor} & {*sides}
            )
            return f"{number} {''.join(changed)}"

        return "\n".join(line(*each) for each in enumerate(editors))

    outcomes = merge.text(text(), text("mine"), text("theirs"), is_about=False)
    assert outcomes == merge.Outcomes(text("mine", "theirs"), text("theirs", "mine"))


LINES = st.lists(st.sampled_from("abcd"), min_size=1, max_size=8).map("\n".join)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(LINES, LINES, LINES)
def test_a_merge_is_the_same_from_either_side(base, one, other):
    outcomes = merge.text(base, one, other, is_about=False)
    swapped = merge.text(base, other, one, is_about=False)
    assert (outcomes.mine, outcomes.theirs) == (swapped.theirs, swapped.mine)
