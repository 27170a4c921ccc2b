"""Who saw what, in the words that the page, the admin and the terminal share."""

from collections.abc import Iterator
from datetime import datetime

from django.contrib.auth.models import User

from billing.models import Charge
from councillib.providers.defaults import LABELS
from discussions.models import Discussion
from discussions.recipients import Party, Recipients, recipients
from discussions.transcript import phrases

PURPOSES: dict[str, str] = {
    Charge.Purpose.TURN: "turns",
    Charge.Purpose.INFOGRAPHIC: "a picture",
    Charge.Purpose.PANEL: "picking a panel",
    Charge.Purpose.EVALUATION: "an evaluation",
    Charge.Purpose.LINK: "reading a link",
    Charge.Purpose.TOOL: "tools",
    Charge.Purpose.WEBHOOK: "a webhook",
    Charge.Purpose.MAIL: "e-mail",
    Charge.Purpose.BRIEF: "an outside link to the brief",
}
MOST_NAMED = 12
NOT_RECORDED = "What it was sent, and at which host, was not recorded at the time."
IMPORTED = "This discussion was imported. Nothing is known here of its calls before that."


def summary(found: Recipients) -> str:
    """Words what stands before the list, or in place of it."""
    said = [IMPORTED] if found["imported"] else []
    if not found["parties"]:
        said.append(f"Nothing has been sent to an outside party{' since' * found['imported']}.")
    if found["inside"]:
        calls = phrases.counted(found["inside"], "request")
        said.append(f"{calls} stayed on the organisation's own machines.")
    return " ".join(said)


def heading(party: Party) -> str:
    names = ", ".join(LABELS.get(name, name) for name in party["names"])
    if names and party["host"]:
        return f"{party['host']} ({names})"
    return party["host"] or names or "Whoever has the link"


def attempts(party: Party) -> str:
    purposes = ", ".join(PURPOSES.get(each, each) for each in party["purposes"])
    failed = f", {party['failed']:,} failed" if party["failed"] else ""
    later = " in a follow-up" if party["byFollowUp"] else ""
    return f"{phrases.counted(party['attempts'], 'attempt')}{failed}, for {purposes}{later}"


def contents(party: Party, discussion_id: str, most: int | None = MOST_NAMED) -> Iterator[str]:
    """Yields a line for each kind of thing that it was sent, naming at most `most` of each."""
    if not party["recorded"]:
        yield NOT_RECORDED
        return
    yield "The question." if party["question"] else "Not the question."
    turns = [
        turn["name"] + (f" (in {turn['discussion']})" * (turn["discussion"] != discussion_id))
        for turn in party["turns"]
    ]
    for label, names in (
        ("Sources", party["sources"]),
        ("Turns", turns),
        ("The questions of earlier discussions", party["earlierQuestions"]),
    ):
        if names:
            rest = len(names) - len(names[:most])
            yield f"{label}: {'; '.join(names[:most])}{f'; and {rest:,} more' * bool(rest)}."
    others = (
        (party["title"], "The title."),
        (party["sourceNames"], "The names of other sources."),
        (party["toolArguments"], "What a model wrote for it, which may repeat anything it read."),
        (Charge.Purpose.LINK in party["purposes"], "The address of a link."),
        (Charge.Purpose.BRIEF in party["purposes"], "The brief, as it was when it was sent."),
        (party["unlisted"], f"{party['unlisted']:,} more, now deleted or not shared with you."),
    )
    yield from (line for applies, line in others if applies)


def page_context(discussion: Discussion, reader: User | None) -> dict[str, object]:
    found = recipients(discussion, reader)
    parties = [
        {
            "heading": heading(party),
            "first": datetime.fromisoformat(party["firstAt"]),
            "last": party["lastAt"][:16] > party["firstAt"][:16]
            and datetime.fromisoformat(party["lastAt"]),
            "attempts": attempts(party),
            "contents": list(contents(party, discussion.pk)),
        }
        for party in found["parties"]
    ]
    return {"recipients": {"summary": summary(found), "parties": parties}}


def as_text(found: Recipients, discussion_id: str) -> str:
    paragraphs = [summary(found)]
    for party in found["parties"]:
        times = (at[:16].replace("T", " ") for at in (party["firstAt"], party["lastAt"]))
        lines = [f"{' to '.join(dict.fromkeys(times))} UTC: {attempts(party)}."]
        lines += contents(party, discussion_id, None)
        paragraphs.append("\n  ".join([heading(party), *lines]))
    return "\n\n".join(filter(None, paragraphs))
