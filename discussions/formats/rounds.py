"""What the formats share about rounds."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from random import Random

from discussions.formats.values import Kind, Speaker, Step, Task, Transcript


def speech_key(round_number: int, speaker: Speaker) -> str:
    return f"round-{round_number}-seat-{speaker.seat}"


def speech(
    round_number: int, position: int, speaker: Speaker, sees: tuple[str, ...], task: Task
) -> Step:
    key = speech_key(round_number, speaker)
    return Step(key, Kind.SPEECH, round_number, position, speaker, sees, task, speaker.seat)


def round_settled(round_number: int, speakers: Sequence[Speaker], transcript: Transcript) -> bool:
    return all(transcript.settled(speech_key(round_number, speaker)) for speaker in speakers)


def all_at_once(
    round_number: int,
    speakers: Sequence[Speaker],
    sees: tuple[str, ...],
    task: Callable[[Speaker], Task],
) -> list[Step]:
    return [
        speech(round_number, position, speaker, sees, task(speaker))
        for position, speaker in enumerate(speakers, 1)
    ]


@lru_cache(maxsize=256)
def shuffled(speakers: tuple[Speaker, ...], seed: int, round_number: int) -> tuple[Speaker, ...]:
    """The order of display. Whoever was first or last in the round before is not so again."""
    before = shuffled(speakers, seed, round_number - 1) if round_number > 1 else None
    random = Random(f"{seed}/{round_number}")
    while True:
        order = tuple(random.sample(speakers, len(speakers)))
        if not before or len(order) == 1 or (order[0] != before[0] and order[-1] != before[-1]):
            return order
