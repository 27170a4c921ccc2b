"""What a discussion is likely to cost, by playing its format through with made-up turns."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from councillib.providers import pricing
from councillib.providers.adapters.families import hosted_traits
from councillib.providers.contract import Usage
from councillib.providers.defaults import BYTES_PER_TOKEN
from discussions.formats.plan import ready_steps
from discussions.formats.prompts import tokens_in
from discussions.formats.registry import FORMATS
from discussions.formats.values import Agenda, Kind, Said, Step, Transcript, TurnStatus
from discussions.models import Seat
from discussions.start.options import Options
from settings_app.backends.catalog import Backends

# Tokens in a short answer and in a long one.
ANSWERS = (300, 1_500)
INSTRUCTIONS = 200


@dataclass(frozen=True)
class Estimate:
    """Dollars, before any discount for caching. The `unpriced` models are not counted in them."""

    calls: int
    low: Decimal
    high: Decimal
    unpriced: list[str]


def estimate(
    seats: Sequence[Seat],
    options: Options,
    backends: Backends,
    *,
    topic: str = "",
    source_bytes: int = 0,
) -> Estimate:
    by_number = {seat.number: seat for seat in seats}
    prompts = {seat.number: tokens_in(seat.prompt) for seat in seats}
    question = INSTRUCTIONS + tokens_in(topic)
    by_model = defaultdict(list)
    for step in _steps(seats, options):
        voice = by_number[step.voice]
        by_model[voice.backend, voice.model].append(step)

    totals, unpriced = [Decimal(0), Decimal(0)], set()
    for (backend, model), steps in by_model.items():
        # Past two thirds of its context a seat is given a selection. Only hosted models cost.
        sources = min(source_bytes // BYTES_PER_TOKEN, hosted_traits(model).context_tokens * 2 // 3)
        given = sum(
            question + prompts[step.speaker.seat] + sources * (not step.speaker.is_secretary)
            for step in steps
        )
        heard = sum(len(step.sees) for step in steps)
        spoken = sum(step.kind != Kind.TITLE for step in steps)
        for index, answer in enumerate(ANSWERS):
            # The average call is priced, because some rates rise with the size of one prompt.
            usage = Usage((given + heard * answer) // len(steps), spoken * answer // len(steps))
            price = pricing.price(backends.endpoint(backend), model, usage)
            if price is None:
                unpriced.add(f"{backend}/{model}")
            else:
                totals[index] += price * len(steps)
    return Estimate(sum(map(len, by_model.values())), totals[0], totals[1], sorted(unpriced))


def _steps(seats: Sequence[Seat], options: Options) -> Iterator[Step]:
    format, speakers = FORMATS[str(options.mode)], tuple(seat.speaker for seat in seats)
    agenda = Agenda(format, format.rounds or options.rounds or 1, 0, speakers, options)
    said: list[Said] = []
    while steps := ready_steps(agenda, Transcript(said)):
        yield from steps
        said += map(_answer, steps)


def _answer(step: Step) -> Said:
    place = (step.key, step.kind, step.round, step.position)
    speaker = step.speaker
    return Said(*place, speaker.seat, speaker.name, TurnStatus.COMPLETE, "…", {"debate": True})
