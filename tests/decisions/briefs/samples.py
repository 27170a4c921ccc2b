"""Stored decisions to brief, and the ways in which an owner changes a brief."""

from datetime import date

from decisions.briefs import editing, links, parts
from decisions.changes import changing
from decisions.models import Decision
from tests.discussions.exports.samples import cited, say, stored, stored_prompt

CHAIR = """\
### Recommendation
Write each order to the database **before** answering the customer.
### Why
- The queue at `shop/orders.py:33` lives only in memory, and we deploy ten times a day.
- Its comment says "The queue is flushed only when the process exits cleanly" (`shop/orders.py:32`).
- A lost order costs about $740, against 2 ms for each write.
### What the council found
All three saw the crash. Only one saw the deploy.
### The best case against
The payment provider's log already records every order, so they could be replayed from there.
### What would change it
A load test in which the write adds more than 50 ms at the Friday peak.
### First step
Put the write behind a flag this week, and turn it on for a tenth of orders.

Answer: Write first (80%)"""
QUESTION = "Should the shop write each order before it answers, or keep its queue in memory?"


def answer(option, confidence=70):
    return {"answer": {"option": option, "confidence": confidence}}


def advised(owner, chair=CHAIR, question=QUESTION, title="How the shop stops losing orders"):
    names = ("The Strategist", "The Creative", "The Critic")
    discussion = stored(owner, names, mode="decide", topic=question, title=title)
    discussion.seats.filter(role="secretary").update(character=stored_prompt(""))
    for seat, option in enumerate(("Write first", "Write first", "Keep the queue"), 1):
        say(discussion, seat, "Reasons.", data=answer(option), model=f"model-{seat}")
    fields = {"data": answer("Write first", 80), "citations": cited(chair)}
    say(discussion, 4, chair, "conclusion", 1000, **fields)
    return discussion


def decide(discussion, option="Write first", **fields):
    given = {"option": option, "decided_by": "the board", "review_on": date(2031, 3, 1)} | fields
    with changing(discussion):
        Decision.objects.update_or_create(discussion=discussion, defaults=given)


def texts(discussion):
    discussion.refresh_from_db()
    return {each["key"]: each["text"] for each in editing.standing(discussion).parts}


def write(discussion, **words):
    states = editing.standing(discussion).states
    editing.save(
        discussion,
        [
            editing.Change(
                key, parts.part(key, text), *map(parts.mark, (states[key].shown, states[key].draft))
            )
            for key, text in words.items()
        ],
    )


def link(discussion, note=""):
    seen = parts.mark(*editing.standing(discussion).parts)
    return links.make(discussion, discussion.owner, days=7, note=note, seen=seen)
