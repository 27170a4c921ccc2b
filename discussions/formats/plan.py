"""The one question that the runner asks: which steps can start now?"""

from collections.abc import Iterator
from dataclasses import replace

from discussions.formats import change, own_answer, position_map, secretary
from discussions.formats.rounds import round_settled
from discussions.formats.values import (
    Agenda,
    Kind,
    Role,
    Said,
    Speaker,
    Step,
    Transcript,
    TurnStatus,
)
from discussions.formats.voices import voiced

# Sorts a summary after every speech of its round.
LAST = 1000
WRAPPED_UP = "The discussion was wrapped up early."


def ready_steps(agenda: Agenda, transcript: Transcript) -> list[Step]:
    speaking = agenda.format.steps(agenda, transcript)
    if agenda.wrap_up:
        wanted = {key for key in agenda.retrying if not transcript.settled(key)}
        speaking = [step for step in speaking or () if step.key in wanted] or None
    steps = list(speaking or ())
    if speaking is None:
        steps += _conclusion(agenda, transcript)
    clerk = agenda.in_role(Role.SECRETARY)
    if clerk and agenda.options.summary is not False:
        steps += _minutes(clerk, agenda, transcript)
        if speaking is None and not agenda.format.has_recommendation(agenda.options):
            steps += _position_map(clerk, transcript)
    if agenda.change:
        steps = [own_answer.guarded(step, agenda.change) for step in steps]
    due = (voiced(step, agenda, transcript) for step in steps if step.key not in transcript)
    return [step for step in due if step]


def _minutes(clerk: Speaker, agenda: Agenda, transcript: Transcript) -> Iterator[Step]:
    # A title is written from the question alone, and this one is the same for every change.
    if agenda.topic != change.QUESTION:
        yield Step(Kind.TITLE, Kind.TITLE, 0, LAST, clerk, (), secretary.TITLE, clerk.seat)
    if not agenda.format.sums_up_rounds:
        return
    for number in range(1, agenda.rounds + 1):
        key = round_summary_key(number)
        if not round_settled(number, agenda.councilors, transcript):
            return
        wanted = not agenda.wrap_up or key in agenda.retrying
        if wanted and key not in transcript and transcript.speeches(number):
            sees = transcript.view(transcript.speeches(number - 1, number))
            task = secretary.round_summary(number)
            yield Step(key, Kind.ROUND_SUMMARY, number, LAST, clerk, sees, task, clerk.seat)


def round_summary_key(number: int) -> str:
    return f"round-{number}-summary"


def outdated_by(turn: Said) -> tuple[str, ...]:
    """The keys of what was written in this turn's absence, if it comes late."""
    if turn.status != TurnStatus.COMPLETE or not turn.kind.is_deliberation:
        return ()
    return Kind.CONCLUSION, Kind.POSITION_MAP, round_summary_key(turn.round)


def _position_map(clerk: Speaker, transcript: Transcript) -> Iterator[Step]:
    speeches = transcript.complete(Kind.SPEECH)
    if task := position_map.task(speeches):
        kind = Kind.POSITION_MAP
        yield Step(kind, kind, LAST, 2, clerk, transcript.view(speeches), task, clerk.seat)


def _conclusion(agenda: Agenda, transcript: Transcript) -> Iterator[Step]:
    chair = agenda.in_role(agenda.format.chair)
    if chair and (task := agenda.format.conclusion(agenda, transcript)):
        preface = [*_missing_voices(transcript), *([WRAPPED_UP] if agenda.wrap_up else [])]
        task = replace(task, preface=(*preface, *task.preface))
        ballots = [turn for turn in transcript.complete(Kind.BALLOT) if "ranking" in turn.data]
        sees = transcript.view(transcript.complete(Kind.SPEECH) + ballots)
        yield Step(Kind.CONCLUSION, Kind.CONCLUSION, LAST, 1, chair, sees, task, chair.seat)


def _missing_voices(transcript: Transcript) -> Iterator[str]:
    missed: dict[str, list[str]] = {}
    for turn in transcript.failed(Kind.SPEECH):
        missed.setdefault(turn.name, []).append(str(turn.round))
    for name, rounds in missed.items():
        noun = "rounds" if len(rounds) > 1 else "round"
        yield f"Missing voice: {name} failed in {noun} {', '.join(rounds)}."
