"""What code drafts from each kind of record."""

import json
import re

import pytest
from django.utils import timezone

from decisions import polls
from decisions.briefs import editing, parts
from decisions.briefs.conclusion import NOT_FOUND
from decisions.briefs.draft import RECOMMENDED, UNDECIDED
from discussions.transcript.document import document
from tests.decisions.briefs.samples import CHAIR, QUESTION, advised, decide, texts, write
from tests.discussions.exports import samples
from tests.discussions.exports.samples import say, stored, stored_prompt


def heading(discussion):
    return editing.standing(discussion).states["decision"].shown["heading"]


def translated(text):
    return re.sub(r"(?m)^### .*", lambda found: f"### عنوان {found.start()}", text)


def test_without_a_decision_it_leads_with_the_recommendation_and_says_so(owner):
    discussion = advised(owner)
    brief = texts(discussion)
    assert heading(discussion) == RECOMMENDED
    assert brief["question"] == QUESTION
    assert brief["decision"].splitlines() == [
        "Write first",
        "Write each order to the database before answering the customer.",
        f"This is the council’s advice (80% sure). {UNDECIDED}",
    ]
    assert brief["reasons"].startswith("- The queue at shop/orders.py:33 lives only in memory")
    assert brief["risks"].startswith("What would change it: A load test")
    assert brief["dissent"].endswith("1 of 3 councilors chose “Keep the queue” (The Critic).")
    assert brief["steps"].endswith("a tenth of orders.")
    assert brief["sources"] == "Verified citations: shop/orders.py, lines 32, 33."


@pytest.mark.parametrize("opening", ["", "Some words first.\n", "### Facts checked\n2 + 2 = 4.\n"])
def test_headings_in_another_language_are_known_by_their_order(owner, opening):
    brief = texts(advised(owner, translated(opening + CHAIR)))
    assert brief["reasons"].startswith("- The queue at")
    assert brief["dissent"].startswith("The payment provider")
    assert brief["risks"].endswith("Friday peak.")
    assert brief["steps"].startswith("Put the write")


def test_the_sections_of_a_secretarys_own_prompt_are_not_guessed_from_their_order(owner):
    discussion = advised(owner, translated(CHAIR))
    discussion.seats.filter(role="secretary").update(character=stored_prompt("Write a play."))
    brief = texts(discussion)
    assert "The payment provider" in brief["reasons"]
    assert "The payment provider" not in brief["dissent"]
    assert not brief["steps"]


def test_bold_labels_serve_as_headings(owner):
    chair = "**Recommendation:** Write.\n**Why:** It is safe.\n\n**Risks**\n1. Slow.\n2. Dear."
    brief = texts(advised(owner, chair))
    assert brief["reasons"] == "It is safe."
    assert brief["risks"] == "1. Slow.\n2. Dear."


def test_a_decision_comes_with_its_own_reason_and_review(owner):
    discussion = advised(owner)
    decide(discussion, reason="We lost 12 orders.", expected="None lost by March.", likelihood=90)
    brief = texts(discussion)
    assert heading(discussion) == "Decision"
    assert brief["decision"].splitlines() == [
        "Write first",
        "Decided by the board. The council recommended the same (80% sure).",
        "Expected (90% likely): None lost by March.",
    ]
    assert brief["reasons"].startswith("We lost 12 orders.\n- The queue")
    assert brief["steps"].endswith("Review the decision on 1 March 2031.")


def test_the_councils_case_is_the_dissent_when_people_decide_otherwise(owner):
    discussion = advised(owner)
    decide(discussion, "Keep the queue", reason="We replay from the log.")
    brief = texts(discussion)
    assert "The council recommended “Write first” (80% sure)." in brief["decision"]
    assert brief["reasons"] == "We replay from the log."
    assert brief["dissent"].startswith("The council preferred “Write first”:\n- The queue")
    assert "flag" not in brief["steps"]


def test_an_outcome_replaces_the_review_date(owner):
    discussion = advised(owner)
    decide(discussion, outcome="None lost.", right_option="Write first", reviewed_at=timezone.now())
    assert texts(discussion)["outcome"] == "None lost.\nWhat proved right: Write first"
    assert "Review" not in texts(discussion)["steps"]


def test_what_was_cited_and_not_found_never_reaches_the_brief(owner):
    false = 'It says "every order is written to disk twice for safety" (`shop/orders.py:900`).'
    brief = texts(advised(owner, f"### Why\n{false}"))
    assert NOT_FOUND in brief["reasons"]
    assert not re.search("twice|900", json.dumps(brief))
    assert not brief["sources"]


def test_a_citation_that_the_owner_took_out_is_no_longer_listed(owner):
    write(discussion := advised(owner), reasons="See shop/orders.py:33 and shop/orders.py:320.")
    assert texts(discussion)["sources"] == "Verified citations: shop/orders.py, line 33."


def test_a_verdict_is_sorted_by_its_headings(owner):
    brief = texts(samples.verdict(owner))
    assert brief["decision"].startswith("Write each order before answering.")
    assert brief["reasons"].startswith("- The loss happens on a deploy")
    assert brief["dissent"].startswith("- The Contrarian holds")
    assert "Write first · 2 ms" in brief["steps"]


def test_a_debates_summary_is_not_passed_off_as_the_reason_for_a_decision(owner):
    discussion = stored(owner, mode="debate")
    discussion.seats.update(character=stored_prompt(""))
    summary = "### Synthèse\nOui.\n### Positions\nA.\n### Accords\nB.\n### Désaccords\nC."
    say(discussion, 3, summary, "conclusion", 1000)
    assert texts(discussion)["decision"] == f"Oui.\n{UNDECIDED}"
    decide(discussion, "Non")
    assert texts(discussion)["reasons"] == "The council concluded: Oui.\nB."
    assert texts(discussion)["dissent"] == "C."


def test_an_unfinished_conclusion_is_no_recommendation(owner):
    assert texts(samples.troubled(owner))["decision"].startswith("The council has made no rec")


def test_a_long_record_is_cut_to_what_the_owner_could_save(owner):
    long = "A sentence that goes on. " * 2000
    discussion = advised(owner, f"{long}\n### Risks\n" + "- a\n" * 999, long, "我" * 200)
    decide(discussion, long, reason=long, expected=long, decided_by=long)
    assert all(map(parts.fits, editing.standing(discussion).parts))
    assert texts(discussion)["question"].endswith("goes on. …")


def test_the_teams_views_are_counted_and_named(owner, people):
    discussion = advised(owner)
    polls.invite(discussion, people, ["Write first", "Keep the queue"])
    polls.give_view(discussion, people[0], "Write first", 90, "It is cheap.")
    polls.give_view(discussion, people[1], "Write first", 70)
    assert texts(discussion)["team"].splitlines() == [
        "Of 4 people asked, 2 answered.",
        "- 2 for “Write first” (ada, bo), 80% sure on average. ada said: “It is cheap.”",
    ]


def test_an_anonymous_poll_names_nobody_and_shows_nothing_early(owner, people):
    discussion = advised(owner)
    polls.invite(discussion, people, ["Write first", "Keep the queue"], anonymous=True)
    polls.give_view(discussion, people[0], "Keep the queue", 90, "Mine.")
    assert "Mine." not in json.dumps(document(discussion, people[0])["brief"])
    for person in people[1:3]:
        polls.give_view(discussion, person, "Write first", 70)
    assert "Mine." in texts(discussion)["team"]
    assert not re.search(r"\b(ada|bo|cy|di)\b", texts(discussion)["team"])
