"""The tools' arguments, described for the agent that has to fill them in."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema

from councilsite.option_types import option_types

# Many clients give up on a call after a minute.
USUAL_WAIT, LONGEST_WAIT = 45, 3600

Tool = TypeVar("Tool", bound=Callable[..., Any])

Id = Annotated[str, Field(description="A discussion's id, or `last` for the user's latest.")]
Topic = Annotated[
    str,
    Field(description="The question, with the goal, options and constraints. Links are fetched."),
]
Attach = Annotated[
    tuple[str, ...],
    Field(
        description="Absolute paths of files or folders (code, documents, images), which are sent "
        "to the councilors' providers. A folder's git-ignored and credential files are left out."
    ),
]


class File(BaseModel):
    """A file's name, with either its `text` or its bytes as `base64`."""

    model_config = ConfigDict(extra="forbid")

    name: str = Field(min_length=1, description="With its suffix, as in src/plan.md.")
    text: str | None = None
    base64: str | None = None
    in_folder: bool = Field(False, description="Leave it out with a notice if it cannot be read.")


Files = Annotated[
    # Written out in place, since not every client follows a reference in a schema.
    Annotated[
        tuple[File, ...], WithJsonSchema({"type": "array", "items": File.model_json_schema()})
    ],
    Field(description="Code, documents and images, which are sent to the councilors' providers."),
]
RequestKey = Annotated[
    str,
    Field(
        max_length=255,
        description="Any unique text. The same call with the same key starts nothing twice.",
    ),
]
Wait = Annotated[
    float,
    Field(
        ge=0,
        le=LONGEST_WAIT,
        description="How long to wait for the end. Keep it under your time limit for a tool call.",
    ),
]
TranscriptPage = Annotated[
    int | None, Field(ge=1, description="Return this page of the full record, starting from 1.")
]


def with_options(tool: Tool) -> Tool:
    """Declares a discussion's options as the arguments that a tool takes as `**options`."""
    signature = inspect.signature(tool)
    *named, _ = signature.parameters.values()
    options = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in option_types().items()
    ]
    tool.__signature__ = signature.replace(parameters=[*named, *options])  # type: ignore[attr-defined]
    return tool
