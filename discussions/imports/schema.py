"""A history file, checked. Keys that are not named here are kept as they are."""

import json
import math
from collections.abc import Collection
from datetime import UTC, datetime
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)
from pydantic.alias_generators import to_camel

from councillib.documents.limits import MAX_UPLOAD_BYTES, MB
from councillib.errors import CouncilError
from councillib.text import decode, printable
from discussions.formats.finding_lines import MOST_FINDINGS, SEVERITIES
from discussions.formats.registry import ALL_FORMATS, QUICK, ROLES
from discussions.formats.values import Kind, Role, TurnStatus
from discussions.models import Status

MAX_TURNS = 10_000


def _in_utc(moment: datetime) -> datetime:
    if not 1970 <= moment.year < 9999:
        raise ValueError("the year is out of range")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


Time = Annotated[datetime, AfterValidator(_in_utc)]
Count = Annotated[int, Field(ge=0, lt=2**31)]
Small = Annotated[int, Field(ge=0, le=MAX_TURNS)]
Cost = Annotated[float, Field(ge=0, lt=999_999)]


def _also_spelled(name: str) -> AliasChoices:
    return AliasChoices(name, name.replace("councilor", "counsellor"))


def _one_of(names: Collection[str]) -> AfterValidator:
    def known(name: str) -> str:
        if name not in names:
            raise ValueError(f"use one of {', '.join(names)}")
        return name

    return AfterValidator(known)


class Entry(BaseModel):
    model_config = ConfigDict(extra="allow", alias_generator=to_camel)
    kept_if_null: ClassVar[tuple[str, ...]] = ()

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        known = {field.alias for field in cls.model_fields.values()} - set(cls.kept_if_null)
        return {key: item for key, item in value.items() if item is not None or key not in known}

    @property
    def unknown(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


class Tokens(Entry):
    input: Count = 0
    output: Count = 0
    cache_read: Count = 0
    cache_write: Count = 0


class Councilor(Entry):
    id: str
    name: str = ""
    seat: Small | None = None
    role: Annotated[str, _one_of([*Role, *ROLES, QUICK.chair])] = Role.COUNCILOR
    description: str = ""
    backend: str = ""
    model: str = ""
    stands_in_for: str = ""
    avatar_url: str = ""


class Citation(Entry):
    start: Count
    end: Count
    text: str
    found: bool
    source: str = ""
    line: Count = 0
    end_line: Count = 0
    problem: str = ""


class ToolCall(Entry):
    name: str
    summary: str
    query: str = ""
    result: str = ""


class Tally(Entry):
    option: str
    first: Small
    last: Small


class Stance(Entry):
    seat: Small
    name: str
    first: str
    last: str
    quote: str
    verified: bool


class Answer(BaseModel):
    option: str
    confidence: Annotated[int, Field(ge=0, le=100)] | None = None


class Question(BaseModel):
    ask: str
    assume: str


class Finding(BaseModel):
    severity: Annotated[str, _one_of(SEVERITIES)]
    text: str
    file: str = ""
    line: Count = 0
    end_line: Count = 0
    in_change: bool = False
    problem: str = ""

    @model_validator(mode="after")
    def _has_its_place(self) -> Self:
        if not (self.problem or 0 < self.line <= self.end_line):
            raise ValueError("a verified finding has no line")
        return self


class Data(Entry):
    # None is an abstention, and so not the same as absent.
    kept_if_null: ClassVar = ("answer",)

    answer: Answer | None = None
    findings: list[Finding] = Field(default=[], max_length=MOST_FINDINGS)
    question: str = ""
    options: list[str] = []
    withheld: list[str] = []
    questions: list[Question] = []
    answers: list[str] = []
    confidence: str = ""
    misses: list[str] = []
    ranking: list[int] = []
    tally: list[Tally] = []
    stances: list[Stance] = []
    unplaced: list[str] = []

    @model_validator(mode="after")
    def _holds_together(self) -> Self:
        options = {tally.option for tally in self.tally}
        if any(not {stance.first, stance.last} <= options for stance in self.stances):
            raise ValueError("a stance names an option that is not in the tally")
        if len(self.ranking) == 1:
            raise ValueError("a ballot ranks only one answer")
        return self


class Turn(Entry):
    id: Any = None
    kind: Kind | None = None
    round: Small
    seat: Small | None = None
    councilor_id: str = Field(validation_alias=_also_spelled("councilorId"))
    councilor_name: str = Field("", validation_alias=_also_spelled("councilorName"))
    content: str = ""
    status: TurnStatus | None = None
    error: str = ""
    outdated: str = ""
    timestamp: Time | None = None
    backend: str = ""
    model: str = ""
    token_usage: Tokens = Tokens()
    cost: Cost | None = None
    notes: list[str] = []
    tool_calls: list[ToolCall] = []
    citations: list[Citation] = []
    data: Data = Data()


class Source(Entry):
    name: str
    kind: str
    bytes: int
    characters: int
    fetched_by_scholar: bool


class Picture(Entry):
    backend: str = ""
    model: str = ""
    status: TurnStatus = TurnStatus.COMPLETE
    error: str = ""
    cost: Cost | None = None


class Earlier(Entry):
    id: str
    topic: str
    summary: str | None = None


class HistoryFile(Entry):
    id: str = ""
    imported_id: str = ""
    title: str = ""
    topic: str
    topic_source: Literal["inline", "file"] = "inline"
    mode: Annotated[str, _one_of(ALL_FORMATS)] = "freeform"
    rounds: Small | None = None
    status: Status | None = None
    stop_reason: str = ""
    started_at: Time
    completed_at: Time | None = None
    continued_from: str = ""
    follows: Earlier | None = None
    notices: list[str] = []
    local_only: bool = False
    summary: str = ""
    councilors: list[Councilor] = Field(
        [], validation_alias=_also_spelled("councilors"), max_length=MAX_TURNS
    )
    secretary: Councilor | None = None
    turns: list[Turn] = Field(max_length=MAX_TURNS)
    proceedings: list[Turn] = Field([], max_length=MAX_TURNS)
    round_summaries: dict[Small, str] = {}
    sources: list[Source] = []
    total_token_usage: Tokens | None = None
    infographic: str = ""
    infographics: list[str] = []
    infographic_details: list[Picture] = []
    # Counted again from the turns.
    blind: Any = None
    marking: Any = None
    recommendation: Any = None
    findings: Any = None
    verdict: Any = None
    ranking: Any = None
    position_map: Any = None
    total_cost: Any = None
    known_cost: Any = None


def check_size(size: int, name: str) -> None:
    if size > MAX_UPLOAD_BYTES:
        raise CouncilError(
            f"{name} is larger than {MAX_UPLOAD_BYTES // MB} MB, the most for one file."
        )


def read_history(data: bytes, name: str) -> HistoryFile:
    check_size(len(data), name)
    try:
        value = _storable(json.loads(decode(data, name)))
    except json.JSONDecodeError as error:
        raise CouncilError(
            f"{name} is not valid JSON at line {error.lineno}, column {error.colno} "
            f"({error.msg}). Fix it and import it again."
        ) from error
    except (ValueError, RecursionError) as error:
        raise CouncilError(f"{name} holds a value that cannot be stored ({error}).") from error
    if not isinstance(value, dict):
        raise CouncilError(f"{name} is not a history file, which holds one JSON object.")
    try:
        return HistoryFile.model_validate(value)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise CouncilError(
            f"{name} is not a history file that can be read: at {where}, {first['msg']}."
        ) from error


def _storable(value: Any) -> Any:
    if isinstance(value, dict):
        return {printable(key): _storable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_storable(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"{value} is not a number")
    return printable(value) if isinstance(value, str) else value
