"""The owner's reply to the chair's questions.

The reply is kept on the discussion's row while it is typed, so that each keystroke prolongs the
run's pause, and whatever was typed counts if the pause runs out.
"""

import time
from collections.abc import Mapping, Sequence
from typing import Any

from councillib.errors import CouncilError
from councillib.text import printable
from discussions.formats.frame import Frame
from discussions.formats.values import Kind
from discussions.models import Discussion
from discussions.start.options import check_choices
from discussions.transcript import recommendation

# How long a run waits after the questions appear, and after each keystroke.
PATIENCE_SECONDS = 45
LONGEST_ANSWER = 2_000


def frame_of(discussion: Discussion) -> Frame:
    """Returns the frame as the chair made it, before any reply."""
    return recommendation.frame_of(discussion, discussion.turns.filter(kind=Kind.FRAME))


def settled_frame(discussion: Discussion) -> Frame:
    turns = discussion.turns.filter(kind__in=(Kind.FRAME, Kind.ANSWERS))
    return recommendation.frame_of(discussion, turns)


def checked(
    framed: Frame, answers: Sequence[str], options: Sequence[str] | None, *, done: bool
) -> dict[str, Any]:
    """Returns a reply to store. None leaves the options as they are, and none makes it open."""
    answers = [printable(each).strip() for each in answers]
    if len(answers) > len(framed.questions):
        raise CouncilError(f"The chair asked {len(framed.questions)}, so give no more answers.")
    if any(len(each) > LONGEST_ANSWER for each in answers):
        raise CouncilError(f"Keep each answer to {LONGEST_ANSWER:,} characters.")
    reply: dict[str, Any] = {"answers": answers, "done": done, "at": time.time()}
    if options is not None and tuple(options) != framed.options:
        try:
            if options:
                check_choices(options)
            reply["options"] = list(options)
        except CouncilError:
            # A list that is still being typed is no fault.
            if done:
                raise
    return reply


def as_text(framed: Mapping[str, Any], reply: Mapping[str, Any]) -> str:
    """Words the outcome for the transcript, from the frame's data and the reply."""
    frame = Frame.of({Kind.FRAME: framed, Kind.ANSWERS: reply}, None)
    paragraphs = [f"{each.ask}\n{each.answer or 'Not answered.'}" for each in frame.questions]
    if "options" in reply:
        paragraphs.append(f"The options are now: {'; '.join(frame.options) or 'left open'}.")
    return "\n\n".join(paragraphs)
