"""The one question that the runner asks: which steps can start now?"""

from collections.abc import Callable, Iterator
from dataclasses import replace

from discussions.formats import debate, freeform, position_map, review, secretary, verdict
from discussions.formats.rounds import round_settled
from discussions.formats.values import (
    Agenda,
    Kind,
    Mode,
    Role,
    Said,
    Speaker,
    Step,
    Task,
    Transcript,
    TurnStatus,
)

# Each returns the steps now under way or due, or None once the councilors have had their say.
FORMATS: dict[Mode, Callable[[Agenda, Transcript], list[Step] | None]] = {
    Mode.FREEFORM: freeform.steps,
    Mode.DEBATE: debate.steps,
    Mode.VERDICT: verdict.steps,
    Mode.REVIEW: review.steps,
}
# Sorts a summary after every speech of its round.
LAST = 1000
WRAPPED_UP = "The discussion was wrapped up early."


def ready_steps(agenda: Agenda, transcript: Transcript) -> list[Step]:
    speaking = FORMATS[agenda.mode](agenda, transcript)
    if agenda.wrap_up:
        wanted = {key for key in agenda.retrying if not transcript.settled(key)}
        speaking = [step for step in speaking or () if step.key in wanted] or None
    steps = list(speaking or ())
    if speaking is None and agenda.mode == Mode.VERDICT:
        captain = agenda.in_role(Role.CAPTAIN)
        if task := verdict.conclusion(agenda, transcript):
            steps.append(_conclusion(captain, captain.seat, task, agenda, transcript))
    if agenda.secretary and (voice := _secretary_voice(agenda.secretary, agenda, transcript)):
        steps += _minutes(agenda.secretary, voice, agenda, transcript)
        if speaking is None:
            steps += _closing(agenda.secretary, voice, agenda, transcript)
    return [step for step in steps if step.key not in transcript]


def _secretary_voice(speaker: Speaker, agenda: Agenda, transcript: Transcript) -> int | None:
    """Waits until a seat is known to work, so that an outright failure costs nothing."""
    working = {turn.seat for turn in transcript.complete(Kind.SPEECH, Kind.TRIAGE)}
    if not working:
        return None
    if speaker.has_model:
        return speaker.seat
    started = {turn.seat for turn in transcript.turns.values() if not transcript.settled(turn.key)}
    first = next(s.seat for s in agenda.councilors if s.seat in working | started)
    return first if first in working else None


def _minutes(
    speaker: Speaker, voice: int, agenda: Agenda, transcript: Transcript
) -> Iterator[Step]:
    yield Step(Kind.TITLE, Kind.TITLE, 0, LAST, speaker, (), secretary.TITLE, voice)
    if agenda.mode != Mode.DEBATE:
        return
    for number in range(1, agenda.rounds + 1):
        key = round_summary_key(number)
        if not round_settled(number, agenda.councilors, transcript):
            return
        wanted = not agenda.wrap_up or key in agenda.retrying
        if wanted and key not in transcript and transcript.speeches(number):
            sees = transcript.view(transcript.speeches(number - 1, number))
            task = secretary.round_summary(number)
            yield Step(key, Kind.ROUND_SUMMARY, number, LAST, speaker, sees, task, voice)


def round_summary_key(number: int) -> str:
    return f"round-{number}-summary"


def outdated_by(turn: Said) -> tuple[str, ...]:
    """The keys of what was written in this turn's absence, if it comes late."""
    if turn.status != TurnStatus.COMPLETE or not turn.kind.is_deliberation:
        return ()
    return Kind.CONCLUSION, Kind.POSITION_MAP, round_summary_key(turn.round)


def _closing(
    speaker: Speaker, voice: int, agenda: Agenda, transcript: Transcript
) -> Iterator[Step]:
    speeches = transcript.complete(Kind.SPEECH)
    if agenda.mode != Mode.VERDICT:
        reviewed = agenda.mode == Mode.REVIEW
        task = review.conclusion(agenda, transcript) if reviewed else secretary.SUMMARY
        yield _conclusion(speaker, voice, task, agenda, transcript)
    if mapping := position_map.task(speeches):
        kind, sees = Kind.POSITION_MAP, transcript.view(speeches)
        yield Step(kind, kind, LAST, 2, speaker, sees, mapping, voice)


def _conclusion(
    speaker: Speaker, voice: int, task: Task, agenda: Agenda, transcript: Transcript
) -> Step:
    preface = [*_missing_voices(transcript), *([WRAPPED_UP] if agenda.wrap_up else [])]
    task = replace(task, preface=(*preface, *task.preface))
    sees = transcript.view(transcript.complete(Kind.SPEECH))
    return Step(Kind.CONCLUSION, Kind.CONCLUSION, LAST, 1, speaker, sees, task, voice)


def _missing_voices(transcript: Transcript) -> Iterator[str]:
    missed: dict[str, list[str]] = {}
    for turn in transcript.failed(Kind.SPEECH):
        missed.setdefault(turn.name, []).append(str(turn.round))
    for name, rounds in missed.items():
        noun = "rounds" if len(rounds) > 1 else "round"
        yield f"Missing voice: {name} failed in {noun} {', '.join(rounds)}."
