"""How far a discussion has got, in words and numbers."""

from dataclasses import dataclass
from decimal import Decimal

from discussions.formats.values import Kind, TurnStatus
from discussions.live.scene import Scene
from discussions.models import Status
from discussions.transcript import phrases, shape


@dataclass(frozen=True)
class Progress:
    activity: str
    done: int
    total: int
    usage: str


def progress_of(scene: Scene) -> Progress:
    """The conclusion counts as one more turn, so that the bar is never full too soon."""
    done = scene.of_kind(Kind.SPEECH, TurnStatus.COMPLETE, TurnStatus.FAILED)
    total = scene.discussion.rounds * scene.speakers + 1
    return Progress(_activity(scene), len(done), total, _usage(scene))


def _activity(scene: Scene) -> str:
    discussion = scene.discussion
    if not discussion.is_active:
        return ""
    if discussion.stop_requested:
        return "Stopping"
    if discussion.status == Status.QUEUED:
        return "Waiting to start"
    if scene.phase == "concluding" or discussion.wrap_up:
        return "Writing the conclusion"
    for triage in scene.of_kind(Kind.TRIAGE, TurnStatus.RUNNING):
        return f"{triage.name} is weighing the question"
    if scene.of_kind(Kind.BALLOT, TurnStatus.RUNNING):
        return "Ranking the answers"
    speaking = scene.of_kind(Kind.SPEECH, TurnStatus.RUNNING) or scene.of_kind(Kind.SPEECH)
    return f"Round {max((turn.round for turn in speaking), default=1)} of {discussion.rounds}"


def _usage(scene: Scene) -> str:
    turns = scene.turns.values()
    tokens = shape.TokenUsage(
        input=sum(turn.input_tokens for turn in turns),
        output=sum(turn.output_tokens for turn in turns),
    )
    if not any(tokens.values()):
        return ""
    costs = [turn.cost for turn in turns] + [picture.cost for picture in scene.infographics]
    known = float(sum((cost for cost in costs if cost is not None), Decimal(0)))
    return phrases.usage_phrase(tokens, None if None in costs else known, known)
