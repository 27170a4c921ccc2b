"""The JSON export, which is also what the API returns. Costs are dollars, or None if unknown."""

from typing import Any, NotRequired

# On Python 3.11 pydantic, which describes these for the API, reads only this TypedDict.
from typing_extensions import TypedDict

from discussions.formats.position_map import Stance, Tally

PERSON_ID = "__user__"


class TokenUsage(TypedDict):
    input: int
    output: int
    cacheRead: NotRequired[int]
    cacheWrite: NotRequired[int]


class Councilor(TypedDict):
    id: str
    seat: int
    role: str
    name: str
    description: str
    backend: str
    model: str
    standsInFor: NotRequired[str]
    avatarUrl: NotRequired[str]


class Citation(TypedDict):
    start: int
    end: int
    text: str
    found: bool
    source: str
    line: int
    endLine: int
    problem: str


class ToolCall(TypedDict):
    name: str
    summary: str
    query: NotRequired[str]
    result: NotRequired[str]


class Turn(TypedDict):
    id: int
    kind: str
    round: int
    seat: int | None
    councilorId: str
    councilorName: str
    content: str
    status: str
    error: NotRequired[str]
    # The caveat on a summary that a retry has overtaken, and that was not rewritten.
    outdated: NotRequired[str]
    timestamp: str
    backend: str
    model: str
    tokenUsage: TokenUsage
    cost: float | None
    notes: list[str]
    toolCalls: list[ToolCall]
    citations: list[Citation]
    data: dict[str, Any]


class Source(TypedDict):
    name: str
    kind: str
    bytes: int
    characters: int
    fetchedByScholar: bool


class Verdict(TypedDict):
    confidence: str | None
    misses: list[str]


class Standing(TypedDict):
    place: int
    seat: int
    name: str
    score: int
    firstPlaces: int
    ballots: int


class Ranking(TypedDict):
    standings: list[Standing]
    abstained: list[str]


class PersonStance(TypedDict):
    # A person's name or, for several who stand together, their number.
    name: str
    count: int
    first: str
    last: str


class PositionMap(TypedDict):
    people: NotRequired[list[PersonStance]]
    tally: list[Tally]
    stances: list[Stance]
    unplaced: list[str]
    oneModel: bool
    error: str | None


class Answered(TypedDict):
    round: int
    seat: int | None
    councilorId: str
    name: str
    # None if the councilor abstained.
    option: str | None
    confidence: int | None


class Assumption(TypedDict):
    question: str
    assumed: str


class Recommendation(TypedDict):
    # None until the chair has ended with a readable `Answer:` line.
    option: str | None
    confidence: int | None
    # Empty if the answer was left open.
    options: list[str]
    # One list for each round.
    stances: list[list[Answered]]
    # What most councilors last answered, unless there was a tie.
    majority: str | None
    overruled: bool
    question: str
    withheld: list[str]
    assumptions: list[Assumption]
    misses: list[str]


class Finding(TypedDict):
    # high, medium, low or unrated.
    severity: str
    file: str
    # In the file after the change. 0 if none was given.
    line: int
    endLine: int
    text: str
    # Whether the change touches the file, and whether it also holds the line. If not, why.
    inChange: bool
    verified: bool
    problem: str
    # Who raised it in their blind opening, out of how many who gave one.
    foundBy: list[str]
    seats: int
    # Whether the chair listed it. None until the chair has concluded.
    upheld: bool | None


class Infographic(TypedDict):
    id: int
    backend: str
    model: str
    status: str
    error: str | None
    mediaType: str
    cost: float | None


class Earlier(TypedDict):
    id: str
    topic: str
    summary: str | None


class Document(TypedDict):
    id: str
    title: str
    topic: str
    topicSource: str
    mode: str
    rounds: int
    status: str
    stopReason: str | None
    startedAt: str
    completedAt: str | None
    continuedFrom: str | None
    follows: Earlier | None
    notices: list[str]
    localOnly: bool
    # The words by which Council knows a copy of a local-only discussion, if it is attached.
    marking: str | None
    # The reader has yet to give their own view, so all that anyone said is left out.
    blind: bool
    summary: str | None
    recommendation: Recommendation | None
    # About a change that was reviewed in decide mode.
    findings: list[Finding]
    # With a change: its files that bring in something which no seat was shown.
    unreadFiles: NotRequired[list[str]]
    verdict: Verdict | None
    ranking: Ranking | None
    positionMap: PositionMap | None
    councilors: list[Councilor]
    secretary: Councilor | None
    turns: list[Turn]
    # Every other call: the triage, frame, ballots, title, summaries, conclusion and position map.
    proceedings: list[Turn]
    roundSummaries: dict[str, str]
    sources: list[Source]
    totalTokenUsage: TokenUsage
    totalCost: float | None
    knownCost: float
    infographicDetails: list[Infographic]
    # Base64, one for each complete entry of `infographicDetails`.
    infographics: list[str]
