"""Starting a discussion, new or as a follow-up."""

from typing import Any

from ninja import Schema, Status
from pydantic import ConfigDict, Field, create_model

from councilsite.api import idempotency
from councilsite.api.access import Call
from councilsite.api.bodies import Body, read_with_files
from councilsite.option_types import option_types
from discussions.actions import Action, Actions
from discussions.models import Discussion
from discussions.start.options import Options
from discussions.start.prepare import Prepared, prepare
from discussions.start.proposal import MAX_TOPIC_CHARACTERS, Proposal

# Options that the API was published with under another name.
PUBLISHED_AS = {"web_search": "web"}


class Topic(Body):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"topic": "Should we adopt microservices?", "mode": "debate", "rounds": 2}]
        }
    )

    topic: str = Field(
        description="The question. Links in it are read as source material.",
        json_schema_extra={"minLength": 1, "maxLength": MAX_TOPIC_CHARACTERS},
    )


_fields: dict[str, Any] = {
    PUBLISHED_AS.get(name, name): (annotation, None) for name, annotation in option_types().items()
}
Question = create_model("Question", __base__=Topic, **_fields)


class Started(Schema):
    id: str
    status: str
    notices: list[str] = Field(description="What was left out of the sources, and other warnings.")


def start(call: Call, parent: Discussion | None) -> Status[Discussion]:
    question, uploads = read_with_files(call, Question)
    values = question.model_dump()
    options = Options.of(values | {name: values[old] for name, old in PUBLISHED_AS.items()})

    def prepared(request_key: str) -> Prepared:
        if parent:
            Actions.of(parent).check(Action.FOLLOW_UP)
        proposal = Proposal(
            question.topic, options, uploads=uploads, parent=parent, request_key=request_key
        )
        return prepare(call.auth, proposal)

    return Status(201, idempotency.start_once(call, question, uploads, prepared))
