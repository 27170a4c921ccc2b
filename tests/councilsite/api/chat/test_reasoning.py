from datetime import timedelta

import pytest

from councilsite.api.chat.reasoning import CUT_SHORT, STARTS_AGAIN, Narrator
from discussions.models import Discussion, Turn

HEADING = "### Round 1\n\n**Ann**\n\n"


def speech(pk, name, text=""):
    return Turn(pk=pk, name=name, kind="speech", round=1, status="running", text=text)


def narrating(*turns):
    narrator, discussion = Narrator(), Discussion(mode="freeform")

    def after(turn, **changes):
        vars(turn).update(changes)
        return narrator.news(discussion, turns)

    return after


def test_seats_that_speak_at_once_are_told_one_after_another():
    ann, bob = speech(1, "Ann"), speech(2, "Bob")
    after = narrating(ann, bob)
    assert after(ann) == ""
    assert after(ann, text="One") == f"{HEADING}One"
    assert after(bob, text="Uno dos", status="complete") == ""
    assert after(ann, text="One two") == " two"
    assert after(ann, status="complete") == "\n\n**Bob**\n\nUno dos\n\n"
    assert after(ann) == ""


@pytest.mark.parametrize(
    ("drafts", "final", "told"),
    [
        (["We wait", "", "We", "We wait a"], "We wait a day.", "We wait a day."),
        (["Ann: We should wait"], "We should wait a day.", "Ann: We should wait a day."),
        (["We wait", "", "Go"], "Go now.", f"We wait{STARTS_AGAIN}Go now."),
        (["Go now, or else never"], "Go now", f"Go now, or else never{STARTS_AGAIN}Go now"),
        (["See !", "See ![a](b) <"], "See ![a](b) <p>", "See !\u200b[a](b) <\u200bp>"),
    ],
)
def test_a_turn_that_starts_over_repeats_nothing_unannounced(drafts, final, told):
    after = narrating(ann := speech(1, "Ann"))
    text = "".join(after(ann, text=draft) for draft in drafts)
    assert text + after(ann, text=final, status="complete") == f"{HEADING}{told}\n\n"


def test_a_draft_that_was_never_shown_is_never_told():
    ann, bob = speech(1, "Ann", "One"), speech(2, "Bob", "A false start")
    after = narrating(ann, bob)
    text = after(ann) + after(bob, text="Yes", status="complete") + after(ann, status="complete")
    assert text == f"{HEADING}One\n\n**Bob**\n\nYes\n\n"


def test_a_turn_that_is_stopped_and_spoken_again_says_so():
    after = narrating(ann := speech(1, "Ann", "One"))
    after(ann)
    assert after(ann, status="stopped") == f"{CUT_SHORT}\n\n"
    later = ann.started_at + timedelta(seconds=1)
    assert after(ann, status="running", started_at=later, text="Two") == "**Ann**\n\nTwo"
    assert (
        after(ann, status="failed", error="No credit.") == "\n\n*This turn failed.* No credit.\n\n"
    )
