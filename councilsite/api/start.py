"""Starting a discussion, new or as a follow-up."""

from dataclasses import replace
from typing import Annotated

from ninja import Schema, Status
from pydantic import ConfigDict, Field, field_serializer

from councilors.panels import MAX_SEATS
from councilsite.api import idempotency
from councilsite.api.access import Call
from councilsite.api.bodies import Body, Uploads, read_with_files
from councilsite.api.errors import RefusedError
from discussions import services
from discussions.formats.values import VERDICT_ROLES, Mode
from discussions.models import Discussion
from discussions.start.options import (
    CENT,
    MAX_COST_CAP,
    MAX_ROUNDS,
    MAX_TOPIC_CHARACTERS,
    Proposal,
    dollars,
)
from discussions.start.prepare import Prepared, prepare

CouncilorId = Annotated[str, Field(min_length=1, max_length=400)]
CostCap = Annotated[
    float | None,
    Field(ge=float(CENT), le=int(MAX_COST_CAP), description="Dollars after which it stops."),
]


class Question(Body):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"topic": "Should we adopt microservices?", "mode": "debate", "rounds": 2}]
        }
    )

    topic: str = Field(
        description="The question. Links in it are read as source material.",
        json_schema_extra={"minLength": 1, "maxLength": MAX_TOPIC_CHARACTERS},
    )
    mode: (
        Annotated[str, Field(min_length=1, max_length=40, json_schema_extra={"enum": [*Mode]})]
        | None
    ) = Field(
        None, description="By default the site's, or for a follow-up the earlier discussion's."
    )
    rounds: int | None = Field(
        None, ge=1, le=MAX_ROUNDS, description="2 by default. Verdict and review set their own."
    )
    councilors: list[CouncilorId] = Field(
        [], max_length=MAX_SEATS, description="Ids. By default, the default panel."
    )
    roles: dict[str, CouncilorId] = Field(
        {},
        max_length=len(VERDICT_ROLES),
        description="Verdict mode: a councilor's id for any of the roles.",
        json_schema_extra={"propertyNames": {"enum": [*VERDICT_ROLES]}},
    )
    web: bool | None = Field(
        None, description="Verdict mode: let the Scholar search the web. A follow-up inherits it."
    )
    always_debate: bool = Field(False, description="Verdict mode: skip the Captain's triage.")
    infographic: bool = Field(False, description="Also draw a picture of the conclusion.")
    cost_cap: CostCap = None
    allow_unread_links: bool = Field(False, description="Start even if a link cannot be read.")

    @field_serializer("roles")
    def _in_order(self, roles: dict[str, str]) -> dict[str, str]:
        """A repeated request is the same request, whatever order its keys come in."""
        return dict(sorted(roles.items()))

    def proposal(self, uploads: Uploads, parent: Discussion | None) -> Proposal:
        return Proposal(
            topic=self.topic,
            mode=self.mode or "",
            rounds=self.rounds,
            councilors=self.councilors,
            roles=self.roles,
            web_search=self.web,
            always_debate=self.always_debate,
            infographic=self.infographic,
            cost_cap=dollars(self.cost_cap),
            uploads=uploads,
            parent=parent,
        )


class Started(Schema):
    id: str
    status: str
    notices: list[str] = Field(description="What was left out of the sources, and other warnings.")


def start(call: Call, parent: Discussion | None) -> Status[Discussion]:
    question, uploads = read_with_files(call, Question)

    def checked(request_key: str) -> Prepared:
        if parent and parent.is_active:
            raise services.WrongStateError("It is still running. Interject, or wait until it ends.")
        proposal = replace(question.proposal(uploads, parent), request_key=request_key)
        prepared = prepare(call.auth, proposal)
        if prepared.unread_links and not question.allow_unread_links:
            raise RefusedError(
                422,
                "unread_links",
                f"{' '.join(prepared.unread_links)} Nothing was started. Mend the link, or set "
                "`allow_unread_links` to go ahead without it.",
            )
        return prepared

    return Status(201, idempotency.start_once(call, question, uploads, checked))
