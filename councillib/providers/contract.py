"""What Council asks of a model backend, and what it gets back."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Literal, Protocol

from councillib.errors import CouncilError

WireProtocol = Literal["anthropic", "openai", "compatible", "google", "ollama", "local"]
Effort = Literal["low", "medium", "high"]
ErrorKind = Literal[
    "bad_key",
    "no_credit",
    "unknown_model",
    "too_long",
    "rejected",
    # From then on the gateway's traits say so: build the request again without tools.
    "no_tools",
    "blocked",
    "empty",
    "unreachable",
    "rate_limited",
    "server",
    "cut",
    "stalled",
    "overdue",
]
PASSING_ERRORS: frozenset[ErrorKind] = frozenset(
    {"unreachable", "rate_limited", "server", "cut", "stalled"}
)


@dataclass(frozen=True)
class Endpoint:
    """A backend with everything needed to call it. `name` is what councilors call it."""

    name: str
    protocol: WireProtocol
    api_key: str = field(default="", repr=False)
    base_url: str = ""
    # The person's own key, which the site's budget does not cover.
    own_key: bool = False
    # A compatible server that is spoken to through Responses, and not Chat Completions.
    responses: bool = False
    # Never reached through the system's proxy, which may be an outside party's.
    direct: bool = False


@dataclass(frozen=True)
class Image:
    media_type: str
    data: bytes = field(repr=False)


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Mapping[str, Any]


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: Mapping[str, Any]


@dataclass(frozen=True)
class ToolResult:
    call: ToolCall
    text: str


@dataclass(frozen=True)
class Message:
    role: Literal["user", "assistant"]
    # Paragraphs of one text. All but the last tend to recur in later calls, so may be cached.
    parts: tuple[str, ...] = ()
    images: tuple[Image, ...] = ()
    tool_calls: tuple[ToolCall, ...] = ()
    tool_results: tuple[ToolResult, ...] = ()
    # The provider's own form of a reply, for those that want signed thinking sent back.
    native: Any = None

    @property
    def text(self) -> str:
        return "\n\n".join(self.parts)


@dataclass(frozen=True)
class Request:
    model: str
    # The same in every call that a seat makes, so that providers can cache it.
    system: str
    messages: tuple[Message, ...]
    # Thinking counts towards this.
    max_tokens: int = 16_000
    # What every seat is given, such as the sources. It goes before `system`, and is cached once
    # for all calls that agree in their model, `tools`, `web_search` and `effort`.
    shared: str = ""
    # How hard to think. None leaves it to the model.
    effort: Effort | None = None
    temperature: float | None = None
    tools: tuple[Tool, ...] = ()
    # False keeps the tools declared, as earlier calls in the messages require, but unusable.
    may_call_tools: bool = True
    web_search: bool = False
    json_schema: Mapping[str, Any] | None = None
    # For servers that must be told how much context to allocate.
    context_tokens: int | None = None
    # Whose call it is, so that people take turns on a busy backend. It is never sent.
    person: int | None = None
    # On a backend whose calls queue, it waits for this person's other calls.
    can_wait: bool = False
    # Parameters, by their names on the wire, that this model has refused. The gateway sets it.
    without: frozenset[str] = frozenset()

    @property
    def may_search(self) -> bool:
        return self.web_search and self.may_call_tools

    @property
    def whole_system(self) -> str:
        return "\n\n".join(filter(None, [self.shared, self.system]))

    @property
    def whole_text(self) -> str:
        """Joins everything that the model reads, for estimating its size."""
        results = (result.text for message in self.messages for result in message.tool_results)
        return "".join([self.whole_system, *(message.text for message in self.messages), *results])


@dataclass(frozen=True)
class Usage:
    """`input` includes the cached tokens and `output` the thinking. No `cost` means unknown."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    web_searches: int = 0
    cost: Decimal | None = Decimal(0)

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input + other.input,
            self.output + other.output,
            self.cache_read + other.cache_read,
            self.cache_write + other.cache_write,
            self.web_searches + other.web_searches,
            None if self.cost is None or other.cost is None else self.cost + other.cost,
        )


@dataclass(frozen=True)
class WebResult:
    url: str
    title: str
    # Passages of the page that the provider quoted, as paragraphs. Often there are none.
    text: str = ""
    # Google's terms forbid fetching the links that its search gives.
    may_fetch: bool = True


@dataclass(frozen=True)
class Reply:
    """A whole answer. `truncated` says that it ended at the output limit."""

    message: Message
    usage: Usage
    truncated: bool = False
    web_queries: tuple[str, ...] = ()
    web_results: tuple[WebResult, ...] = ()
    # Google's HTML, which its terms want shown unchanged beside the answer. Sandbox it.
    search_suggestions: str = ""
    # The provider wants the message sent back, to go on with it. The gateway does that.
    paused: bool = False


@dataclass(frozen=True)
class TextDelta:
    """More of the answer. An empty one is a sign of life."""

    text: str
    # The characters of billed output that came with it and are not shown, such as thinking.
    hidden: int = 0


@dataclass(frozen=True)
class ModelTraits:
    context_tokens: int
    tools: bool = False
    vision: bool = False
    web_search: bool = False
    # Too slow or too weak for long turns: ask it for little, in plain words.
    small: bool = False
    # Whether it may spend some of its output limit on thinking.
    thinks: bool = True


class ProviderError(CouncilError):
    def __init__(
        self,
        kind: ErrorKind,
        message: str,
        *,
        retry_after: float | None = None,
        refused: bool = False,
        allowance: int | None = None,
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after = retry_after
        # The provider said so itself, as opposed to falling silent or talking nonsense.
        self.refused = refused
        # The input tokens a minute that the key may send, where a rate limit named them.
        self.allowance = allowance

    @property
    def retry_may_help(self) -> bool:
        return self.kind in PASSING_ERRORS


class Provider(Protocol):
    """One per wire protocol. Every failure leaves as a `ProviderError`."""

    def stream(self, request: Request) -> AsyncGenerator[TextDelta | Usage | Reply, None]:
        """Yields text and the usage so far, then a `Reply` if the provider said it had finished."""

    async def traits(self, model: str) -> ModelTraits:
        """Says what the model can do. Hosted backends answer without a round trip."""

    async def list_models(self) -> list[str]: ...

    async def close(self) -> None: ...


class Listener:
    """Follows one call through its attempts. This one ignores it all."""

    def text(self, text: str) -> None:
        """Takes more of the answer, free of reasoning."""

    def restart(self, reason: str) -> None:
        """Forgets the text of an attempt that failed. Another is starting."""

    def waiting(self, reason: str, seconds: float) -> None:
        """Hears that the next attempt is held back for about this long."""

    def spent(self, usage: Usage) -> None:
        """Takes what one billed attempt cost, however it ended."""


# Replaces a reservation with what the attempt used, or with None if it was not billed. The text
# is the kind of error that ended it, if any did.
Settle = Callable[[Usage | None, str], Awaitable[None]]


class Meter(Protocol):
    """Pays for calls. The gateway sends nothing that it has not reserved."""

    async def admit(self, endpoint: Endpoint, model: str) -> object:
        """Raises if the backend may not even be asked about the model."""

    async def reserve(self, endpoint: Endpoint, model: str, most: Usage) -> Settle:
        """Holds the most that one attempt can cost, or raises to forbid it."""
