"""Starting a discussion, new or as a follow-up."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from ninja import Schema, Status
from pydantic import ConfigDict, Field, create_model

from councillib.client import LONGEST_NOTICE, MOST_NOTICES
from councillib.documents.source import one_line
from councilsite.api import idempotency
from councilsite.api.access import Call
from councilsite.api.bodies import Body, Uploads, read_with_files
from councilsite.option_types import option_types
from discussions.actions import Action, Actions
from discussions.models import Discussion
from discussions.start.options import PUBLISHED_AS, Options
from discussions.start.prepare import Prepared, prepare
from discussions.start.preview import Preview, preview
from discussions.start.proposal import MAX_TOPIC_CHARACTERS, Proposal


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
    topic_source: Literal["inline", "file"] | None = Field(
        None, description="For the export's `topicSource`."
    )
    notices: (
        Annotated[
            list[Annotated[str, Field(max_length=LONGEST_NOTICE)]], Field(max_length=MOST_NOTICES)
        ]
        | None
    ) = Field(None, description="What you left out of the files, to be kept with its notices.")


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

    def prepared(request_key: str) -> Prepared:
        proposal = _proposal(question, uploads, parent)
        ready = prepare(call.auth, replace(proposal, request_key=request_key))
        ready.discussion.notices += _notices(question)
        return ready

    return Status(201, idempotency.start_once(call, question, uploads, prepared))


def dry_run(call: Call, parent: Discussion | None) -> Preview:
    question, uploads = read_with_files(call, Question)
    planned = preview(call.auth, _proposal(question, uploads, parent))
    planned["notices"] += _notices(question)
    return planned


def _proposal(question: Topic, uploads: Uploads, parent: Discussion | None) -> Proposal:
    if parent:
        Actions.of(parent).check(Action.FOLLOW_UP)
    values = question.model_dump()
    options = Options.of(values | {name: values[old] for name, old in PUBLISHED_AS.items()})
    source = question.topic_source or "inline"
    return Proposal(question.topic, options, source, uploads=uploads, parent=parent)


def _notices(question: Topic) -> list[str]:
    return list(filter(None, map(one_line, question.notices or ())))
