"""What a format is given, and what it returns."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any

from discussions.formats.change import Change
from discussions.start.options import Options


class Kind(StrEnum):
    SPEECH = "speech"
    INTERJECTION = "interjection"
    TRIAGE = "triage"
    FRAME = "frame"
    # The person's answers to the chair's questions. No model is called.
    ANSWERS = "answers"
    BALLOT = "ballot"
    TITLE = "title"
    ROUND_SUMMARY = "round_summary"
    CONCLUSION = "conclusion"
    POSITION_MAP = "position_map"

    @property
    def is_extra(self) -> bool:
        """Whether the discussion is whole without it."""
        return self in (Kind.TITLE, Kind.POSITION_MAP) or self.is_preliminary

    @property
    def is_preliminary(self) -> bool:
        """Whether it shapes the rounds, and so cannot be done again after them."""
        return self in (Kind.TRIAGE, Kind.FRAME, Kind.ANSWERS)

    @property
    def is_typed(self) -> bool:
        """Whether it holds a person's words, which are shown as they were typed."""
        return self in (Kind.INTERJECTION, Kind.ANSWERS)

    @property
    def is_deliberation(self) -> bool:
        """Whether a conclusion rests on it, and a wrap-up cuts it short."""
        return self in (Kind.SPEECH, Kind.BALLOT)


class Role(StrEnum):
    """The roles that every format knows. A format may add its own."""

    COUNCILOR = "councilor"
    SECRETARY = "secretary"


class TurnStatus(StrEnum):
    RUNNING = "running"
    COMPLETE = "complete"
    FAILED = "failed"
    # Cut short by a stop or a crash, or waiting for a retry. Formats treat it as not yet started.
    STOPPED = "stopped"


@dataclass(frozen=True)
class Speaker:
    seat: int
    name: str
    role: str = Role.COUNCILOR
    # False for a secretary who borrows the model of a seat that works.
    has_model: bool = True
    description: str = ""
    # These two only put the seats' models in order.
    strength: float = 0
    price: float = 0
    # For a secretary: whether the site wrote its prompt, which then says what a summary holds.
    has_own_prompt: bool = False

    @property
    def is_secretary(self) -> bool:
        return self.role == Role.SECRETARY


@dataclass(frozen=True)
class Candidate:
    """A councilor whom a model may pick for the panel."""

    id: str
    name: str
    description: str


@dataclass(frozen=True)
class Agenda:
    format: "Format"
    rounds: int
    seed: int
    # In the order of seating, with any secretary.
    seats: tuple[Speaker, ...]
    options: Options = field(default_factory=Options)
    wrap_up: bool = False
    # The keys of turns that are wanted again although the discussion was wrapped up.
    retrying: frozenset[str] = frozenset()
    has_sources: bool = False
    topic: str = ""
    # Those whom the chair may seat in place of the councilors, until it has chosen.
    candidates: tuple[Candidate, ...] = ()
    change: Change | None = None

    @cached_property
    def councilors(self) -> tuple[Speaker, ...]:
        return tuple(speaker for speaker in self.seats if not speaker.is_secretary)

    def in_role(self, role: str) -> Speaker | None:
        return next((speaker for speaker in self.seats if speaker.role == role), None)


@dataclass(frozen=True)
class Said:
    """A turn that has started."""

    key: str
    kind: Kind
    round: int
    position: int
    seat: int | None
    name: str
    status: TurnStatus
    text: str = ""
    data: Mapping[str, Any] = field(default_factory=dict)
    used_tools: bool = False
    citations: Sequence[Mapping[str, Any]] = ()

    @property
    def uncited_text(self) -> str:
        """The speaker's own words. A false quotation is left out, so stays false if repeated."""
        edges = [0, *(c[edge] for c in self.citations for edge in ("start", "end")), len(self.text)]
        return " ".join(self.text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))


class Transcript:
    def __init__(self, turns: Iterable[Said] = ()) -> None:
        # An interjection takes the place of the turn it follows; the sort is stable among them.
        ordered = sorted(turns, key=lambda t: (t.round, t.position, t.kind == Kind.INTERJECTION))
        self.turns = {turn.key: turn for turn in ordered}

    def __contains__(self, key: str) -> bool:
        return key in self.turns

    def settled(self, key: str) -> bool:
        return key in self.turns and self.turns[key].status != TurnStatus.RUNNING

    def complete(self, *kinds: Kind) -> list[Said]:
        return [
            turn
            for turn in self.turns.values()
            if turn.kind in kinds and turn.status == TurnStatus.COMPLETE
        ]

    def failed(self, *kinds: Kind) -> list[Said]:
        return [t for t in self.turns.values() if t.kind in kinds and t.status == TurnStatus.FAILED]

    def speeches(self, *rounds: int) -> list[Said]:
        return [turn for turn in self.complete(Kind.SPEECH) if turn.round in rounds]

    def view(self, turns: Iterable[Said]) -> tuple[str, ...]:
        """The keys of these turns and of every interjection, in the order of display."""
        shown = {turn.key for turn in turns}
        return tuple(
            key
            for key, turn in self.turns.items()
            if key in shown or turn.kind == Kind.INTERJECTION
        )


@dataclass(frozen=True)
class Checked:
    """An answer after code has read it: what to show, what was extracted, which rules it missed."""

    text: str
    data: Mapping[str, Any] = field(default_factory=dict)
    misses: tuple[str, ...] = ()
    # What else a reader should be told.
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Task:
    """What a turn is asked for. Small models get the `brief` wording or, with none, no call."""

    instruction: str
    brief: str
    # Output limits, not counting a model's thinking.
    tokens: int = 4_000
    brief_tokens: int = 110
    schema: Mapping[str, Any] | None = None
    # For small models, if they are asked for less.
    brief_schema: Mapping[str, Any] | None = None
    check: Callable[[str], Checked] = Checked
    ask_again_on_miss: bool = True
    # Asks for the last line alone, if nothing else is wrong with an answer.
    ask_for_ending: str = ""
    # A small model goes on in prose unless its reply to that is held to a form.
    brief_ending_schema: Mapping[str, Any] | None = None
    # The turn's text if the task is not one for its model.
    if_skipped: str = ""
    # Has tools even when its prompt holds all of the sources.
    researches: bool = False
    # May use the web, in a discussion that allows it.
    may_search: bool = True
    # Without tools, a turn is a single call.
    may_use_tools: bool = True
    # Too slight a task to be worth a model's thinking, or to go before a speech.
    is_routine: bool = False
    # Facts that code states above the model's words.
    preface: tuple[str, ...] = ()
    # Turn key → the label that stands in for its author.
    aliases: Mapping[str, str] = field(default_factory=dict)
    # Sentences of the question that the speaker is not shown.
    withheld: tuple[str, ...] = ()

    @property
    def may_call_servers(self) -> bool:
        return self.may_use_tools and self.may_search and self.schema is None


@dataclass(frozen=True)
class Step:
    key: str
    kind: Kind
    round: int
    position: int
    speaker: Speaker
    sees: tuple[str, ...]
    task: Task
    # The seat whose backend and model make the call.
    voice: int
    # Seats whose models are tried next, for a turn that speaks for the whole council.
    spare_voices: tuple[int, ...] = ()

    @property
    def wants_sources(self) -> bool:
        return not self.speaker.is_secretary or self.kind in (Kind.FRAME, Kind.CONCLUSION)


@dataclass(frozen=True)
class Format:
    """One way of holding a discussion. Its `name` is what people give as the mode."""

    name: str
    label: str
    blurb: str
    # The steps now under way or due, or None once the councilors have had their say.
    steps: Callable[[Agenda, Transcript], list[Step] | None]
    # The concluding task, or None if there is nothing to conclude from.
    conclusion: Callable[[Agenda, Transcript], Task | None]
    # Seated in place of a panel. Each has a councilor of its name in `council/FORMAT/`.
    roles: tuple[str, ...] = ()
    # The role that concludes, and that takes no part in the rounds.
    chair: str = Role.SECRETARY
    # Makes the secretary a chair of this character, who sits even if no secretary is wanted.
    chair_prompt: str = ""
    # None leaves the number to the person.
    rounds: int | None = None
    # The last name also serves every later round.
    round_names: tuple[str, ...] = ()
    conclusion_name: str = "Conclusion"
    # Options that only formats which name them can take.
    own_options: tuple[str, ...] = ()
    # If it names any, it takes no others.
    sole_options: tuple[str, ...] = ()
    speaks_in_turn: bool = False
    sums_up_rounds: bool = False
    # Whether any of its tasks `researches`.
    has_researcher: bool = False
    # Whether code checks the conclusion, and reports its confidence and the rules that it missed.
    checks_conclusion: bool = False
    # Whether its turns end with an `Answer:` line, even if the person gave no options.
    recommends: bool = False
    # Whether councilors on the default backend are spread over those that are set up.
    spreads_seats: bool = False
    # Whether its chair picks the councilors when nobody has.
    picks_panel: bool = False
    # What to say beforehand about a panel of this size, if anything.
    caution: Callable[[int], str] = lambda councilors: ""

    def round_name(self, number: int) -> str:
        names = self.round_names[:number]
        return f"Round {number}: {names[-1]}" if names else f"Round {number}"

    def speaks_in_rounds(self, role: str) -> bool:
        return role not in (self.chair, Role.SECRETARY)

    def has_conclusion(self, options: Options) -> bool:
        has_chair = self.chair != Role.SECRETARY or bool(self.chair_prompt)
        return has_chair or options.summary is not False

    def has_recommendation(self, options: Options) -> bool:
        return self.recommends or bool(options.options)
