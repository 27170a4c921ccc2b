"""How far a discussion has got, in words and numbers."""

from dataclasses import dataclass

from discussions.formats.values import Kind, TurnStatus
from discussions.live.scene import Scene
from discussions.models import Status
from discussions.transcript import outline, phrases
from discussions.transcript.totals import total

ENDED = (TurnStatus.COMPLETE, TurnStatus.FAILED)
ACTIVITIES = {
    Kind.CONCLUSION: "Writing the conclusion",
    Kind.FRAME: "Framing the question",
    Kind.ANSWERS: "Waiting for answers",
    Kind.BALLOT: "Ranking the answers",
}


@dataclass(frozen=True)
class Progress:
    activity: str
    done: int
    total: int
    usage: str


def progress_of(scene: Scene) -> Progress:
    """Counts the conclusion as one more turn, so that the bar is never full too soon."""
    turns = scene.turns.values()
    done = sum(turn.kind == Kind.SPEECH and turn.status in ENDED for turn in turns)
    spent = total(turns, scene.infographics)
    usage = phrases.usage_phrase(*spent) if any(spent.tokens.values()) else ""
    return Progress(_activity(scene), done, scene.discussion.rounds * scene.speakers + 1, usage)


def _activity(scene: Scene) -> str:
    discussion, turns = scene.discussion, scene.turns.values()
    if not discussion.is_active:
        return ""
    if discussion.stop_requested:
        return "Stopping"
    if discussion.status == Status.QUEUED:
        return "Waiting to start"
    running = {turn.kind: turn for turn in turns if turn.status == TurnStatus.RUNNING}
    speech = running.get(Kind.SPEECH)
    if speech and speech.retried:
        return f"{speech.name} is speaking again"
    if Kind.TRIAGE in running:
        return f"{running[Kind.TRIAGE].name} is weighing the question"
    if activity := next((ACTIVITIES[kind] for kind in ACTIVITIES if kind in running), ""):
        return activity
    if discussion.wrap_up or (not speech and outline.finished_conclusion(turns)):
        return "Finishing"
    spoken = (turn.round for turn in turns if turn.kind == Kind.SPEECH)
    most = f"{'at most ' * discussion.format.recommends}{discussion.rounds}"
    return f"Round {speech.round if speech else max(spoken, default=1)} of {most}"
