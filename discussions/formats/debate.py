"""Blind opening statements, then rounds of rebuttal. A round's turns run at the same time."""

from discussions.formats import secretary
from discussions.formats.rounds import all_at_once, round_settled, shuffled
from discussions.formats.values import Agenda, Format, Step, Task, Transcript

CONSTRUCTIVE = Task(
    instruction=(
        "This is the opening round of a debate. Argue a position of your own on the question: say "
        "what should be done and make the strongest case for it. Nobody has spoken yet, so even "
        "if finding fault is your craft, commit to an answer."
    ),
    brief="Take a side and give your best reason, in two short sentences.",
)
REBUTTAL = Task(
    instruction=(
        "This is a round of rebuttal. Take on the strongest argument against your position, "
        "naming who made it, and show where the others' cases fail. Concede what deserves it, but "
        "do not move just to agree. End with where you stand now."
    ),
    brief="Say which point above is wrong and what you would do, in two short sentences.",
)


def steps(agenda: Agenda, transcript: Transcript) -> list[Step] | None:
    for number in range(1, agenda.rounds + 1):
        if not round_settled(number, agenda.councilors, transcript):
            return _round(number, agenda, transcript)
        if not transcript.speeches(number):
            break
    return None


def _round(number: int, agenda: Agenda, transcript: Transcript) -> list[Step]:
    opening = number == 1
    return all_at_once(
        number,
        shuffled(agenda.councilors, agenda.seed, number),
        transcript.view([] if opening else transcript.speeches(1, number - 1)),
        lambda _: CONSTRUCTIVE if opening else REBUTTAL,
    )


FORMAT = Format(
    name="debate",
    label="Debate",
    blurb="To test a decision. They open blind, then answer each other round by round.",
    steps=steps,
    conclusion=secretary.summary,
    round_names=("opening positions", "rebuttal"),
    sums_up_rounds=True,
)
