"""Plays a format through with no model, in any order of finishing."""

from dataclasses import replace

from discussions.formats.plan import ready_steps
from discussions.formats.registry import FORMATS
from discussions.formats.values import (
    Agenda,
    Kind,
    Role,
    Said,
    Speaker,
    Transcript,
    TurnStatus,
)
from discussions.start.options import Options


def agenda(
    mode, seats=3, rounds=2, seed=1, secretary=True, always_debate=None, options=None, **state
):
    format = FORMATS[mode]
    roles = format.roles or [Role.COUNCILOR] * seats
    speakers = [Speaker(n, f"Seat {n}", role) for n, role in enumerate(roles, 1)]
    if secretary:
        speakers.append(Speaker(len(roles) + 1, "Secretary", Role.SECRETARY, has_model=False))
    options = Options(always_debate=always_debate, options=options)
    return Agenda(format, format.rounds or rounds, seed, tuple(speakers), options, **state)


def said(step, status=TurnStatus.COMPLETE, text=None):
    data = {"debate": True} if step.kind == Kind.TRIAGE else {}
    seat, name = step.speaker.seat, step.speaker.name
    text = f"words of {step.key}" if text is None else text
    return Said(step.key, step.kind, step.round, step.position, seat, name, status, text, data)


def play(agenda, turns=(), *, random=None, fails=lambda step: False):
    """The steps in the order that they started, and the turns in the order that they ended."""
    ended, running, started = list(turns), [], []
    while True:
        open_turns = [said(step, TurnStatus.RUNNING) for step in running]
        due = ready_steps(agenda, Transcript(ended + open_turns))
        started += due
        running += due
        if not running:
            return started, ended
        step = running.pop(random.randrange(len(running)) if random else 0)
        ended.append(said(step, TurnStatus.FAILED if fails(step) else TurnStatus.COMPLETE))


def waves(agenda):
    """The keys that start together when every call takes the same time."""
    ended, result = [], []
    while due := ready_steps(agenda, Transcript(ended)):
        result.append({step.key for step in due})
        ended += map(said, due)
    return result


def speeches(steps):
    return [step for step in steps if step.kind == Kind.SPEECH]


def interjection(after, text="Mind the budget."):
    return replace(
        after, key="interjection-1", kind=Kind.INTERJECTION, seat=None, name="member", text=text
    )
