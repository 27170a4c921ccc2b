"""A quick question: one member of an earlier council answers, in one call."""

from discussions.formats.values import Agenda, Format, Task, Transcript

ROLE = "respondent"


def answer(agenda: Agenda, transcript: Transcript) -> Task:
    return Task(
        instruction=(
            f"This question is put to you alone, {agenda.seats[0].name}, after the discussion "
            "above. Answer it directly and briefly, from that discussion and its sources. Say so "
            "if they do not settle it, or if it changes your mind. Write plain paragraphs, and "
            "not a new verdict."
        ),
        brief="Answer the last question in two or three short sentences.",
        brief_tokens=160,
        may_search=False,
        may_use_tools=False,
    )


FORMAT = Format(
    name="quick",
    label="Quick question",
    blurb="One member of the council answers, in one call.",
    steps=lambda agenda, transcript: None,
    conclusion=answer,
    chair=ROLE,
    rounds=1,
    conclusion_name="Answer",
    own_options=("ask",),
    sole_options=(
        *("ask", "backend", "model", "effort", "cost_cap"),
        *("private", "local_only", "allow_unread_links"),
    ),
)
