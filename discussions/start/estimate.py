"""What a discussion is likely to cost, by playing its format through with made-up turns."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from billing.allowances import allowance, cap_too_small, counted
from councillib.providers import pricing
from councillib.providers.adapters.families import hosted_traits
from councillib.providers.contract import Endpoint, Usage
from councillib.providers.defaults import BYTES_PER_TOKEN
from discussions.formats.plan import ready_steps
from discussions.formats.prompts import THRIFTY_ANSWER, tokens_in
from discussions.formats.registry import format_for
from discussions.formats.values import Agenda, Kind, Said, Step, Transcript, TurnStatus
from discussions.models import Seat
from discussions.start.options import Options
from discussions.start.speakers import speakers_of
from settings_app.backends.catalog import Backends

# In tokens.
SHORT_ANSWER, LONG_ANSWER = 300, 1_500
INSTRUCTIONS = 200
# Each time that a tool answers, the model is called again.
CALLS_AFTER_TOOLS = 2


@dataclass(frozen=True)
class Estimate:
    """Dollars, with the saving from caching. The `unpriced` models are not counted in them."""

    calls: int
    low: Decimal
    high: Decimal
    unpriced: list[str]
    warnings: list[str]


@dataclass(frozen=True)
class _Calls:
    """The calls to one model, with the tokens in each seat's prompt and in the sources."""

    endpoint: Endpoint
    model: str
    steps: list[Step]
    prompts: dict[int, int]
    sources: int

    def cost(self, answer: int) -> Decimal | None:
        steps = self.steps
        given = sum(self._given(step) + len(step.sees) * answer for step in steps)
        total = Usage(given, sum(step.kind != Kind.TITLE for step in steps) * answer)
        readers = sum(step.wants_sources for step in steps)
        total += pricing.cached(self.endpoint, self.sources, readers)
        for seat, calls in Counter(step.speaker.seat for step in steps).items():
            total += pricing.cached(self.endpoint, self.prompts[seat], calls)
        # The average call is priced, because some rates rise with the size of one prompt.
        counts = (total.input, total.output, total.cache_read, total.cache_write)
        tokens, output, read, written = (count // len(steps) for count in counts)
        price = pricing.price(self.endpoint, self.model, Usage(tokens, output, read, written))
        return None if price is None else price * len(steps)

    def least_reserved(self) -> Usage:
        prompt = max(map(self._given, self.steps))
        usage = Usage(prompt, THRIFTY_ANSWER, cache_write=prompt)
        return replace(usage, cost=pricing.price(self.endpoint, self.model, usage))

    def _given(self, step: Step) -> int:
        return self.prompts[step.speaker.seat] + self.sources * step.wants_sources


def estimate(
    seats: Sequence[Seat],
    options: Options,
    backends: Backends,
    *,
    topic: str = "",
    source_bytes: int = 0,
) -> Estimate:
    by_number = {seat.number: seat for seat in seats}
    prompts = {seat.number: INSTRUCTIONS + tokens_in(seat.prompt + topic) for seat in seats}
    format = format_for(options)
    speakers = speakers_of(seats, format, backends)
    agenda = Agenda(format, format.rounds or options.rounds or 1, 0, speakers, options, topic=topic)

    def played(*, agreeing: bool) -> Iterator[_Calls]:
        by_model: dict[tuple[str, str], list[Step]] = defaultdict(list)
        for step in _steps(agenda, agreeing=agreeing):
            voice = by_number[step.voice]
            may_call = step.wants_sources and step.task.may_call_servers
            looks_up = may_call and bool(options.tools) and not agreeing
            by_model[voice.backend, voice.model] += [step] * (1 + CALLS_AFTER_TOOLS * looks_up)
        for (backend, model), steps in by_model.items():
            sources = source_tokens(model, source_bytes)
            yield _Calls(backends.endpoint(backend), model, steps, prompts, sources)

    fewest, most = list(played(agreeing=True)), list(played(agreeing=False))
    limits = allowance(backends.user)
    low = sum(filter(None, (each.cost(SHORT_ANSWER) for each in fewest)), Decimal(0))
    highs = {f"{each.endpoint.name}/{each.model}": each.cost(LONG_ANSWER) for each in most}
    high = sum(filter(None, highs.values()), Decimal(0))
    unpriced = sorted(name for name, cost in highs.items() if cost is None)
    largest = max((counted(each.least_reserved(), limits) for each in most), default=Decimal(0))
    cap = limits.lower_cap(options.cap)
    warnings = [cap_too_small(cap, largest)] if cap is not None and largest > cap else []
    return Estimate(sum(len(each.steps) for each in most), low, high, unpriced, warnings)


def source_tokens(model: str, source_bytes: int) -> int:
    """Returns how much of the sources one call to a hosted model is given."""
    # Past two thirds of its context a seat is given a selection.
    return min(source_bytes // BYTES_PER_TOKEN, hosted_traits(model).context_tokens * 2 // 3)


def _steps(agenda: Agenda, *, agreeing: bool) -> Iterator[Step]:
    said: list[Said] = []
    while steps := ready_steps(agenda, Transcript(said)):
        yield from steps
        said += (_answer(step, "" if agreeing else step.key) for step in steps)


def _answer(step: Step, option: str) -> Said:
    place = (step.key, step.kind, step.round, step.position)
    speaker, data = step.speaker, {"debate": True, "answer": {"option": option}}
    return Said(*place, speaker.seat, speaker.name, TurnStatus.COMPLETE, "…", data)
