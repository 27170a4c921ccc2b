"""Changes a request until a model takes it, and remembers what worked."""

import json
import re
import time
from dataclasses import dataclass, field, replace

from councillib.providers import caching, sizes
from councillib.providers.attempt import SPENT_ON_THINKING
from councillib.providers.contract import Endpoint, ProviderError, Request
from councillib.providers.defaults import SHORT_ANSWER

# Servers are upgraded, and so are plans.
MEMORY_SECONDS = 3_600
THINKING_ROOM = 4_000
# What a call can do without, and how a refusal of it reads. The first match wins.
_MENTIONS = {
    "chat_tools": r"v1/responses|Responses API",
    "effort": r"effort|think",
    "thoughts": r"think|include.?thoughts",
    "temperature": r"temperature",
    "json_schema": r"schema|response_format|output_config|structured output|json mode",
    "stream_options": r"stream_options|include_usage",
    # The output limit has two names. This tries the other one: the limit is never left out.
    "limit_name": r"max_(completion_)?tokens",
    "prompt_cache_key": r"prompt_cache_key",
    "cache_marks": r"cache_control|prompt_cache_(breakpoint|options)",
    "reasoning.encrypted_content": r"encrypted.content",
    "web_search_call.results": r"web_search_call\.results|'include",
    "reasoning_fields": r"reasoning.*(unsupported|not permitted)|extra_content",
}


@dataclass(frozen=True)
class Quirks:
    """What is known of one model on one key."""

    without: frozenset[str] = frozenset()
    most_output: int | None = None
    # It thinks whatever it is told, so a short answer needs room for that.
    thinks: bool = False
    learnt_at: float = field(default_factory=time.monotonic, compare=False)


class Negotiation:
    """One call's requests. What it learns reaches other calls only once it has worked."""

    def __init__(
        self, endpoint: Endpoint, request: Request, known: dict[tuple[Endpoint, str], Quirks]
    ) -> None:
        self._endpoint, self._wanted, self._known = endpoint, request, known
        quirks = known.get((endpoint, request.model))
        fresh = quirks and time.monotonic() - quirks.learnt_at < MEMORY_SECONDS
        self._quirks = self._first_quirks = quirks if quirks and fresh else Quirks()
        # The output that fits beside this call's prompt.
        self._room: int | None = None

    def request(self) -> Request:
        request, quirks = self._wanted, self._quirks
        limit = request.max_tokens
        limit += THINKING_ROOM if quirks.thinks and limit < SHORT_ANSWER else 0
        request = replace(
            request,
            without=quirks.without,
            max_tokens=min(limit, quirks.most_output or limit, self._room or limit),
            temperature=None if "temperature" in quirks.without else request.temperature,
            effort=None if f"effort {request.effort}" in quirks.without else request.effort,
        )
        # A schema in the API's own field would throw the cached prefix away.
        costly = caching.is_worth_keeping(self._endpoint, request.model, request.whole_system)
        if request.json_schema and (costly or "json_schema" in quirks.without):
            return _with_schema_in_prompt(request)
        return request

    def adapt(self, error: ProviderError, *, begun: bool) -> bool:
        """Learns from a failure, and says whether there is now another request to try."""
        sent = self.request()
        if error.kind == "empty" and str(error) == SPENT_ON_THINKING:
            self._quirks = replace(self._quirks, thinks=self._endpoint.protocol != "local")
        elif begun or error.kind not in ("rejected", "too_long"):
            return False
        elif fit := sizes.smaller_output(sent.max_tokens, error):
            self._room = fit.room
            self._quirks = replace(self._quirks, most_output=fit.always or self._quirks.most_output)
        elif error.kind == "rejected" and (name := self._refused_parameter(sent, error)):
            self._quirks = replace(self._quirks, without=sent.without | {name})
        return self.request() != sent

    def verdict(self, error: ProviderError) -> ProviderError:
        """Returns the failure as its caller can act on it."""
        sent = self.request()
        if error.allowance and sizes.least_input_tokens(sent) > error.allowance:
            return ProviderError("too_long", str(error))
        if sent.tools and error.kind in ("rejected", "unknown_model"):
            # Tools are never just left out: the answer would pass for one that had read sources.
            if re.search(r"support\w* tool|tool (use|choice|call\w*)", str(error), re.IGNORECASE):
                return ProviderError("no_tools", str(error))
            if "chat_tools" in sent.without and error.kind == "unknown_model":
                return ProviderError("no_tools", "they need Responses, which this server lacks")
        return error

    def remember(self) -> None:
        if self._quirks != self._first_quirks:
            learnt = replace(self._quirks, learnt_at=time.monotonic())
            self._known[self._endpoint, self._wanted.model] = learnt

    def _refused_parameter(self, sent: Request, error: ProviderError) -> str | None:
        compatible = self._endpoint.protocol == "compatible"
        is_sent = {
            "chat_tools": compatible and sent.tools,
            "effort": sent.effort,
            "thoughts": self._endpoint.protocol == "google",
            "temperature": sent.temperature is not None,
            "json_schema": sent.json_schema,
            "limit_name": compatible,
        }
        named = (
            name
            for name, words in _MENTIONS.items()
            if is_sent.get(name, True)
            and name not in sent.without
            and re.search(words, str(error), re.IGNORECASE)
        )
        # Some servers refuse a field that they do not know without naming it.
        name = next(named, "effort" if compatible and sent.effort else None)
        # A model may take some levels and not others.
        return f"effort {sent.effort}" if name == "effort" else name


def _with_schema_in_prompt(request: Request) -> Request:
    """Asks for the JSON at the very end, where it changes no cached prefix."""
    *earlier, last = request.messages
    wish = f"Answer only with JSON that fits this schema: {json.dumps(request.json_schema)}"
    parts = (*last.parts[:-1], "\n\n".join([*last.parts[-1:], wish]))
    return replace(request, json_schema=None, messages=(*earlier, replace(last, parts=parts)))
