"""Notes that a person chooses to take to the council: decisions, background, the team's words."""

import html
import re

import pytest
from django.urls import reverse

from decisions import background, comments, polls, records
from decisions.models import Stance
from decisions.related import related
from discussions import services
from discussions.models import Access, Discussion
from tests.discussions.views.test_follow_up import ESTIMATE, address, ended

FORM = {"topic": "Should we move?", "mode": "debate", "councilors": ["critic"]}
SETTINGS = reverse("decisions:background")
EXPOSED = "may not be able to read"


@pytest.fixture(autouse=True)
def signed_in(client, owner, loopback):
    loopback.use("anthropic")
    client.force_login(owner)


def decide(user, topic, option="Go ahead"):
    discussion = Discussion.objects.create(owner=user, topic=topic, status="complete")
    discussion.thread = discussion.pk
    discussion.save()
    records.record(discussion, user, option=option, reason="It pays.")
    return discussion


def notes_in(page):
    found = re.findall(r'<textarea name="note:([^"]+)"[^>]*>\n(.*?)</textarea>', page.text, re.S)
    return {name: html.unescape(text) for name, text in found}


def ticking(notes):
    return {"notes": list(notes), **{f"note:{name}": text for name, text in notes.items()}}


def reconvene(client, discussion, **query):
    return client.get(reverse("decisions:reconvene", args=[discussion.pk]), query)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Should we raise our pricing for small clinics next year?", [0, 1]),
        ("What about hiring?", [2]),
        ("Should we do it, or should we not?", []),
        ("Faut-il fermer le cafe?", [3]),
        ("我们要不要涨价", [4]),
        ("%_\0", []),
    ],
)
def test_decisions_are_ranked_by_the_words_that_they_share(owner, question, expected):
    topics = [
        "Should we raise prices for small clinics?",
        "Should small clinics get a free plan?",
        "Should we hire a designer next month?",
        "Fermer le café de Lyon?",
        "我们应该涨价吗",
    ]
    ids = [decide(owner, topic).pk for topic in topics]
    assert [ids.index(each.discussion_id) for each in related(owner, question)] == expected


def test_only_decisions_that_the_person_can_read_are_offered(client, owner, member):
    theirs = decide(member, "Raise prices?", "<b>Raise</b>")

    def offered():
        return client.post(reverse("decisions:related"), {"topic": "Prices?"})

    assert notes_in(offered()) == {}
    services.share(theirs, owner, Access.READ)
    assert ": <b>Raise</b>\n" in notes_in(offered())[f"decision-{theirs.pk}.txt"]
    assert "<b>" not in offered().text
    assert " checked" not in offered().text
    polls.invite(theirs, [owner])
    assert notes_in(offered()) == {}


def test_only_a_ticked_note_is_attached_and_as_it_was_edited(client, owner):
    background.save(owner, "We are 12.")
    background.save(None, "We sell to clinics.")
    shown = notes_in(client.get("/"))
    assert shown == {background.SITE: "We sell to clinics.", background.OWN: "We are 12."}
    edited = ticking(shown | {background.OWN: "Wir sind 13,\r\nin Köln."})
    client.post("/", FORM | edited | {"notes": [background.OWN]})
    source = Discussion.objects.get().attachments.get()
    assert (source.name, source.content.text) == (background.OWN, "Wir sind 13,\nin Köln.")


def test_a_refusal_keeps_an_edited_note(client, owner):
    background.save(owner, "We are 12.")
    page = client.post("/", FORM | ticking({background.OWN: "We are 13."}) | {"rounds": 99})
    assert notes_in(page) == {background.OWN: "We are 13."}


def test_only_staff_write_the_sites_background_and_nobody_reads_anothers(client, owner, member):
    client.post(SETTINGS, {"site-text": "We sell to clinics."})
    client.force_login(member)
    client.post(SETTINGS, {"site-text": "Vandalised.", "own-text": "I am leaving."})
    assert background.text_of(None) == "We sell to clinics."
    assert background.text_of(member) == "I am leaving."
    client.force_login(owner)
    assert "leaving" not in client.get("/").text + client.get(SETTINGS).text
    assert (
        client.get(reverse("admin:decisions_background_changelist")).context["cl"].result_count == 1
    )
    client.post(SETTINGS, {"site-text": " "})
    assert notes_in(client.get("/")) == {}


def test_a_private_decision_is_warned_of_where_others_would_see_it(client, owner, member):
    private, parent = decide(owner, "Sell the firm?"), ended(owner)
    sent = FORM | ticking({f"decision-{private.pk}.txt": "Sell."})
    follow_up = sent | {"follows": parent.pk}
    assert EXPOSED not in client.post(ESTIMATE, follow_up).text
    assert EXPOSED in client.post(ESTIMATE, sent | {"team-people": "Member"}).text
    services.share(parent, member, Access.READ)
    assert EXPOSED in client.post(ESTIMATE, follow_up).text
    assert EXPOSED not in client.post(ESTIMATE, follow_up | {"private": "on"}).text
    services.share(private, member, Access.READ)
    assert EXPOSED not in client.post(ESTIMATE, follow_up).text
    services.share(parent, None, Access.READ)
    assert EXPOSED in client.post(ESTIMATE, follow_up).text


def test_reconvening_takes_only_the_chosen_and_keeps_views_anonymous(client, owner, people):
    parent, elsewhere = ended(owner), ended(owner)
    polls.invite(parent, people, anonymous=True)
    for person, reason in zip(people, ["Churn is low.", "Too risky.", "Unsure."], strict=False):
        polls.give_view(parent, person, "Raise", 70, reason)
    said = [(parent, "Mind the lease."), (parent, "Lunch?"), (elsewhere, "Another matter.")]
    ids = [comments.post(discussion, owner, text).comment.pk for discussion, text in said]
    view = Stance.objects.get(reason="Too risky.")
    notes = notes_in(reconvene(client, parent, views=view.pk, comments=ids[::2]))
    assert list(notes.values()) == [
        "The view of a member of the team (anonymous): Raise, 70% sure.\nToo risky.\n\n"
        "A comment by owner:\nMind the lease."
    ]
    client.post(address(parent), FORM | ticking(notes))
    assert [row.content.text for row in parent.follow_ups.get().attachments.all()] == [
        *notes.values()
    ]


def test_reconvening_needs_something_to_take_and_the_right_to_follow_up(client, owner, member):
    parent = ended(owner)
    assert reconvene(client, parent, views="x").status_code == 302
    assert reconvene(client, parent, outcome=1).status_code == 302
    services.share(parent, member, Access.COMMENT)
    client.force_login(member)
    assert reconvene(client, parent, outcome=1).status_code == 404


def test_reconvening_on_the_outcome_asks_for_the_figures(client, owner):
    parent = ended(owner)
    records.record(parent, owner, option="Raise", expected="Churn stays at 3%.", likelihood=80)
    records.record_outcome(parent, owner, outcome="Churn doubled.", right_option="")
    [text] = notes_in(reconvene(client, parent, outcome=1)).values()
    assert "Expected (80% likely): Churn stays at 3%.\nWhat happened: Churn doubled." in text
    assert text.endswith("Actual figures:\n")
