"""One speaker at a time, in the same order every round, each seeing all that was said."""

from discussions.formats import secretary
from discussions.formats.rounds import round_settled, speech, speech_key
from discussions.formats.values import Agenda, Format, Kind, Step, Task, Transcript

OPEN = Task(
    instruction="You speak first. Give your answer to the question and your reasons for it.",
    brief="Take a side, in two short sentences.",
)
JOIN = Task(
    instruction=(
        "It is your turn. Give your own answer to the question. Add what the others have missed, "
        "say where you think they are wrong, and repeat nothing that has been said."
    ),
    brief="Give your own view, unlike those above, in two short sentences.",
)
CONTINUE = Task(
    instruction=(
        "It is your turn again. Take up the point on which the decision now hangs, answer what "
        "was put to you, and say where you stand. If you have changed your mind, say what changed "
        "it. Repeat nothing that has been said."
    ),
    brief="Say what the others have overlooked and what you would do, in two short sentences.",
)


def steps(agenda: Agenda, transcript: Transcript) -> list[Step] | None:
    for number in range(1, agenda.rounds + 1):
        if round_settled(number, agenda.councilors, transcript):
            if not transcript.speeches(number):
                break
            continue
        for position, speaker in enumerate(agenda.councilors, 1):
            if not transcript.settled(speech_key(number, speaker)):
                earlier = [
                    turn
                    for turn in transcript.complete(Kind.SPEECH)
                    if (turn.round, turn.position) < (number, position)
                ]
                task = CONTINUE if number > 1 else JOIN if earlier else OPEN
                return [speech(number, position, speaker, transcript.view(earlier), task)]
    return None


FORMAT = Format(
    name="freeform",
    label="Freeform",
    blurb="To explore an open question. They speak in turn and build on each other.",
    steps=steps,
    conclusion=secretary.summary,
    speaks_in_turn=True,
)
