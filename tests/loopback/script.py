"""Requests and answers, in one shape for every protocol."""

import json
import re
import time
from dataclasses import dataclass, field

from tests.loopback.schemas import smallest_instance


def tokens(text):
    return (len(text) + 3) // 4


@dataclass
class Said:
    """One message. Tool results count as the user's."""

    role: str
    text: str = ""
    images: int = 0
    tool_calls: list = field(default_factory=list)  # ids (names, where a protocol has no ids)
    tool_results: list = field(default_factory=list)  # texts
    answered: list = field(default_factory=list)  # the ids that those results answer


@dataclass
class Bill:
    input: int = 0  # includes the cached tokens
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


@dataclass
class Call:
    protocol: str  # anthropic, openai (Responses), compatible (Chat), google or ollama
    model: str
    key: str
    body: dict = field(repr=False)
    path: str = ""
    headers: dict = field(default_factory=dict, repr=False)
    number: int = 0
    system: str = ""
    messages: list = field(default_factory=list)
    tools: list = field(default_factory=list)  # names
    may_call_tools: bool = True
    web_search: bool = False
    schema: dict | None = None  # whether in the API's own field or at the end of the prompt
    schema_enforced: bool = False  # in the API's own field
    effort: str | bool | None = None
    max_tokens: int | None = None
    temperature: float | None = None
    picture: bool = False
    started: float = field(default_factory=time.time)
    first_words_at: float | None = None
    ended: float | None = None
    hung_up: bool = False
    refused: str | None = None
    answer: str = ""  # the text sent so far
    bill: Bill = field(default_factory=Bill)

    def say(self, delta):
        text = delta() if callable(delta) else delta
        self.first_words_at = self.first_words_at or time.time()
        self.answer += text
        return text

    @property
    def prompt(self):
        """The text of all messages, tool results included."""
        return "\n\n".join(
            t for said in self.messages for t in (*said.tool_results, said.text) if t
        )

    @property
    def tool_results(self):
        return [text for said in self.messages for text in said.tool_results]


@dataclass
class Answer:
    text: str | dict | None = None  # sent word by word
    chunks: list | None = None  # or exactly these deltas; a function is called when it is due
    tool_calls: list = field(default_factory=list)  # (name, arguments)
    web_results: list = field(default_factory=list)  # (url, title), and perhaps the cited text
    thinking: str = "Private thoughts."
    delay: float = 0  # seconds between the headers and the first delta
    pace: float = 0  # seconds between deltas
    steady: bool = False  # or 50 deltas a second, with no delay or fault, for benchmarks of load
    queued: float = 0  # seconds before the headers
    cut_after: int | None = None  # this many deltas, then the body ends cleanly
    drop_after: int | None = None  # ... then the socket closes
    error_after: int | None = None  # ... then an error event
    stall_after: int | None = None  # ... then silence
    hold_after: int | None = None  # ... then silence until `release()`
    hold: bool = False  # the same as hold_after=0
    # bad_key, no_credit, rate_limited, server, unknown_model, too_long or rejected
    refuse: str | None = None
    reason: str = ""  # the refusal's own words
    retry_after: float | None = None
    in_stream: bool = False  # the refusal follows a status of 200
    body: str | list | None = None  # or exactly this stream; a list is sent `pace` apart
    paused: bool = False  # Anthropic's pause_turn
    redirect: str | None = None
    thinking_only: bool = False  # the output limit is spent before any text
    blocked: bool = False
    truncated: bool = False
    cost: float | None = None  # as some compatible servers report it

    def deltas(self, call):
        if self.chunks is not None:
            return self.chunks
        text = self.text
        if text is None:
            if self.tool_calls or self.thinking_only or self.blocked:
                return []
            text = smallest_instance(call.schema) if call.schema else default_text(call)
        return re.findall(r"\s*\S+|\s+", text if isinstance(text, str) else json.dumps(text))

    @property
    def pages(self):
        """(url, title, cited text) for each web result."""
        return [(*found, "")[:3] for found in self.web_results]

    @property
    def ending(self):
        if self.blocked:
            return "blocked"
        if self.truncated or self.thinking_only:
            return "length"
        if self.paused:
            return "paused"
        return "tools" if self.tool_calls else "stop"


def default_text(call):
    return f"This is answer number {call.number}, given in a few plain words."


class RefusedError(Exception):
    def __init__(self, kind, reason="", retry_after=None):
        self.kind, self.reason, self.retry_after = kind, reason, retry_after


def require(condition, reason):
    if not condition:
        raise RefusedError("rejected", reason)
