"""What a client asks for. A parameter that is not named here is accepted, and changes nothing."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User
from pydantic import BaseModel, Field, ValidationError, create_model

from councillib.documents.links import link_name
from councillib.errors import CouncilError
from councilsite.api.bodies import Body
from councilsite.api.chat import catalog, messages
from councilsite.api.chat.errors import ParameterError
from councilsite.api.chat.messages import Message
from councilsite.api.errors import describe
from councilsite.errors import RefusedError
from councilsite.option_types import option_types
from discussions.start.options import Options
from discussions.start.prepare import Prepared, prepare
from discussions.start.proposal import Proposal

EFFORTS = {"none": "low", "minimal": "low", "xhigh": "high", "max": "high"}
# The model's name gives the mode, and a chat has no earlier discussion and nobody to ask.
NOT_TAKEN = ("mode", "ask", "ask_first", "private", "infographic")

_fields: dict[str, Any] = {
    name: (annotation, None) for name, annotation in option_types().items() if name not in NOT_TAKEN
}
CouncilOptions = create_model("CouncilOptions", __base__=Body, **_fields)


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class ResponseFormat(BaseModel):
    type: str = "text"


class Parameters(BaseModel):
    model: str
    messages: list[Message] = Field(min_length=1)
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    reasoning_effort: str | None = None
    web_search_options: dict[str, Any] | None = None
    council: CouncilOptions | None = None  # type: ignore[valid-type]
    n: int | None = None
    tool_choice: Any = None
    function_call: Any = None
    response_format: ResponseFormat | None = None
    logprobs: bool | None = None
    modalities: list[str] | None = None


@dataclass(frozen=True)
class Request:
    parameters: Parameters
    # The same for a retry, whether or not it is streamed.
    digest: str

    @property
    def wants_usage(self) -> bool:
        options = self.parameters.stream_options
        return bool(options and options.include_usage)

    def prepare(self, user: User) -> Prepared:
        said = messages.read(self.parameters.messages)
        proposal = Proposal(
            said.question, self._options(user), uploads=said.uploads, links=said.links
        )
        prepared = prepare(user, proposal)
        if unread := set(map(link_name, said.links)) - {each.name for each in prepared.sources}:
            causes = [each for each in prepared.unread_links if any(n in each for n in unread)]
            cause = " ".join(causes) or f"Could not read {min(unread)}."
            raise CouncilError(f"{cause} Send the image as a data URL.")
        return prepared

    def _options(self, user: User) -> Options:
        given = self.parameters
        effort = given.reasoning_effort or ""
        chosen: dict[str, Any] = dict(given.council or {})
        return Options.of(
            {
                "effort": EFFORTS.get(effort, effort),
                "web_search": given.web_search_options is not None or None,
                # A chat has no switch for it. The answer begins by naming what was not read.
                "allow_unread_links": True,
                **{name: value for name, value in chosen.items() if value is not None},
                **catalog.options_of(user, given.model),
            }
        )


def read(body: bytes, key: str) -> Request:
    """`key` is the request's Idempotency-Key, if it has one."""
    try:
        data = json.loads(body)
        if not isinstance(data, dict):
            raise ValueError("it is not an object")
        asked = {name: data[name] for name in data.keys() - {"stream", "stream_options"}}
        digest = hashlib.sha256(json.dumps([key, asked], sort_keys=True).encode()).hexdigest()
    except (ValueError, RecursionError) as error:
        raise RefusedError(400, "unreadable", f"The body is not valid JSON: {error}.") from error
    try:
        parameters = Parameters.model_validate(data)
    except ValidationError as error:
        faults = error.errors()
        detail = describe(faults, list(_fields))
        raise ParameterError(str(faults[0]["loc"][0]), detail, "invalid") from error
    _check_can_honour(parameters)
    return Request(parameters, digest)


def _check_can_honour(given: Parameters) -> None:
    no_tools = "A council calls none of a client's tools. Use `auto` or `none`."
    refusals = {
        "n": (given.n not in (None, 1), "A council gives one answer. Ask again for another."),
        "tool_choice": (given.tool_choice not in (None, "auto", "none"), no_tools),
        "function_call": (given.function_call not in (None, "auto", "none"), no_tools),
        "response_format": (
            given.response_format and given.response_format.type != "text",
            "A council answers in Markdown. Leave it out, and read the last line.",
        ),
        "logprobs": (given.logprobs, "A council's answer has none. Leave it out."),
        "modalities": (set(given.modalities or ()) - {"text"}, "A council answers in text."),
    }
    for name, (is_refused, reason) in refusals.items():
        if is_refused:
            raise ParameterError(name, f"`{name}` cannot be honoured. {reason}")
