"""A discussion's options as pydantic types, for the API and MCP."""

from typing import Annotated, Any

from pydantic import Field

from councilors.panels import MAX_SEATS
from discussions.formats.registry import FORMATS, ROLES
from discussions.start.options import CENT, LONGEST_NAME, MAX_COST_CAP, Inherited, Option, described

Name = Annotated[str, Field(min_length=1, max_length=LONGEST_NAME)]
CostCap = Annotated[
    float | None,
    Field(ge=float(CENT), le=MAX_COST_CAP, description="A new cap on the discussion, in dollars."),
]
COLLECTIONS: dict[type, Any] = {
    tuple: Annotated[list[Name], Field(max_length=MAX_SEATS)],
    dict: Annotated[
        dict[str, Name],
        Field(max_length=len(ROLES), json_schema_extra={"propertyNames": {"enum": [*ROLES]}}),
    ],
}


def option_types() -> dict[str, Any]:
    """Returns each option's annotation, by name. Every one may be None."""
    return {
        option.name: Annotated[_type(option) | None, Field(description=_description(option))]
        for option in described()
    }


def _type(option: Option) -> Any:
    if option.choices:
        # Only described here, since `Options.check` words the refusal better.
        return Annotated[Name, Field(json_schema_extra={"enum": list(option.choices())})]
    if option.limits:
        return Annotated[option.type, Field(ge=option.limits[0], le=option.limits[1])]
    return COLLECTIONS.get(option.type, option.type)


def _description(option: Option) -> str:
    sentences = [option.help]
    if option.name == "mode":
        sentences += [f"{format.name}: {format.blurb}" for format in FORMATS.values()]
    if option.inherited != Inherited.NEVER:
        sentences.append("A follow-up inherits it.")
    return " ".join(sentences)
