"""Blind answers, then anonymous ballots that code counts."""

import json
from dataclasses import replace
from functools import partial
from random import Random
from string import ascii_uppercase

from councillib.structured import TEXT, items_in, list_of, one_of, read_object, record, text_in
from discussions.formats import secretary
from discussions.formats.ballots import count_ballots
from discussions.formats.rounds import all_at_once, round_settled, shuffled
from discussions.formats.values import (
    Agenda,
    Checked,
    Format,
    Kind,
    Said,
    Speaker,
    Step,
    Task,
    Transcript,
)

# With fewer, a reviewer has nothing to put in order.
FEWEST_ANSWERS = 3
BALLOT_ROUND = 2

ANSWER = Task(
    instruction=(
        "Give your best answer to the question, with your reasons. It will be judged anonymously, "
        "so write plainly, and mention neither your name or role nor what you have said before."
    ),
    brief="Answer the question and give your best reason, in three sentences.",
)


def steps(agenda: Agenda, transcript: Transcript) -> list[Step] | None:
    order = shuffled(agenda.councilors, agenda.seed, 1)
    if not round_settled(1, order, transcript):
        return all_at_once(1, order, transcript.view([]), lambda _: ANSWER)
    answers = transcript.speeches(1)
    if len(answers) < FEWEST_ANSWERS:
        return None
    authors = {answer.seat for answer in answers}
    ballots = [_ballot(s, answers, agenda, transcript) for s in order if s.seat in authors]
    return [step for step in ballots if not transcript.settled(step.key)] or None


def conclusion(agenda: Agenda, transcript: Transcript) -> Task:
    names = {speaker.seat: speaker.name for speaker in agenda.councilors}
    ballots = {turn.seat: turn.data.get("ranking", []) for turn in transcript.complete(Kind.BALLOT)}
    standings = count_ballots(names, ballots).standings
    summary = secretary.summary(agenda, transcript)
    if not standings:
        return replace(summary, preface=("No valid ballot was cast, so there is no ranking.",))
    result = "The councilors ranked each other's answers blind. The count: " + "; ".join(
        f"{standing.place}. {standing.name}" for standing in standings
    )
    ranked = {standing.seat for standing in standings}
    return replace(
        summary,
        preface=tuple(
            f"The answer of {answer.name} is on no valid ballot, so it is not ranked."
            for answer in transcript.speeches(1)
            if answer.seat not in ranked
        ),
        instruction=(
            f"{result}. Do not count again. Give the best-ranked answers their weight, heed the "
            f"ballots' reasons, and keep the minority view in plain sight.\n\n{summary.instruction}"
        ),
    )


def _ballot(reviewer: Speaker, answers: list[Said], agenda: Agenda, transcript: Transcript) -> Step:
    others = [answer for answer in answers if answer.seat != reviewer.seat]
    Random(f"{agenda.seed}/ballot/{reviewer.seat}").shuffle(others)
    by_letter = dict(zip(ascii_uppercase, others, strict=False))
    letters = list(by_letter)
    form = (
        'Reply with JSON only: {"reason": "one or two sentences", "ranking": […]}, where the '
        f"ranking holds each of {json.dumps(letters)} once, best first."
    )
    task = Task(
        instruction=f"Rank these answers by how correct, well reasoned and useful they are. {form}",
        brief=f"Rank the answers. {form}",
        tokens=600,
        brief_tokens=160,
        schema=record(reason=TEXT, ranking=list_of(one_of(letters))),
        check=partial(_read_ballot, by_letter),
        aliases={answer.key: f"Answer {letter}" for letter, answer in by_letter.items()},
    )
    sees = (*task.aliases, *transcript.view([]))
    key = f"ballot-{reviewer.seat}"
    return Step(key, Kind.BALLOT, BALLOT_ROUND, reviewer.seat, reviewer, sees, task, reviewer.seat)


def _read_ballot(by_letter: dict[str, Said], text: str) -> Checked:
    answer = read_object(text)
    letters = [
        text_in(item).upper().removeprefix("ANSWER ") for item in items_in(answer.get("ranking"))
    ]
    if sorted(letters) != list(by_letter):
        miss = f"The ballot does not rank each of {', '.join(by_letter)} exactly once."
        return Checked("Abstained.", misses=(miss,))
    order = "\n".join(
        f"{place}. {by_letter[letter].name} (seen as Answer {letter})"
        for place, letter in enumerate(letters, 1)
    )
    ranking = [by_letter[letter].seat for letter in letters]
    return Checked(f"{order}\n\n{text_in(answer.get('reason'))}".strip(), {"ranking": ranking})


def _caution(councilors: int) -> str:
    too_few = councilors < FEWEST_ANSWERS
    return f"There will be no ranking, which needs {FEWEST_ANSWERS} councilors." if too_few else ""


FORMAT = Format(
    name="review",
    label="Review",
    blurb="To find the best answer. They answer blind, then rank each other unnamed.",
    steps=steps,
    conclusion=conclusion,
    rounds=1,
    round_names=("blind answers",),
    caution=_caution,
)
