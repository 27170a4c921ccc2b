"""Whose model writes a turn that speaks for the whole council."""

from dataclasses import replace

from discussions.formats.values import Agenda, Kind, Step, Transcript, TurnStatus


def voiced(step: Step, agenda: Agenda, transcript: Transcript) -> Step | None:
    """Returns the step with the models to try, or None while there is none to give it to."""
    is_alone = agenda.seats == (step.speaker,)
    if is_alone or not (step.speaker.is_secretary or step.kind == Kind.CONCLUSION):
        return step
    voices = _voices(step, agenda, transcript)
    return replace(step, voice=voices[0], spare_voices=tuple(voices[1:])) if voices else None


def _voices(step: Step, agenda: Agenda, transcript: Transcript) -> list[int]:
    """Lists the cheapest seat first for a routine task, and otherwise the strongest."""
    speaker, turns = step.speaker, transcript.turns.values()
    worked = {turn.seat for turn in transcript.complete(Kind.SPEECH, Kind.TRIAGE)}
    # Little is written until a seat is known to work, so that an outright failure costs nothing.
    if not (worked or step.kind.is_preliminary):
        return []
    if speaker.is_secretary and speaker.has_model:
        return [speaker.seat]
    ranked = sorted(
        agenda.councilors,
        key=lambda each: (each.price * step.task.is_routine, -each.strength, each != speaker),
    )
    seats = [each.seat for each in ranked]
    if step.kind.is_preliminary:
        return seats
    # The best seat is waited for, so that the choice does not hang on who answers soonest.
    started = {turn.seat for turn in turns if turn.status == TurnStatus.RUNNING}
    if next(seat for seat in seats if seat in worked | started) not in worked:
        return []
    latest = {turn.seat: turn.status for turn in turns}
    working = [seat for seat in seats if seat in worked or seat == speaker.seat]
    # A councilor who was cast as the chair was chosen for its model.
    own = speaker.seat if speaker.role in (agenda.options.roles or ()) else None
    return sorted(working, key=lambda seat: (seat != own, latest.get(seat) == TurnStatus.FAILED))
