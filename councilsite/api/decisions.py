"""Recording decisions and outcomes, and listing them."""

from typing import Annotated, Any

from ninja import Router, Schema, Status
from pydantic import Field

from councilsite.api.access import Call, find_discussion
from councilsite.api.bodies import Body, documented, read_json
from councilsite.api.errors import problems
from councilsite.api.pagination import PAGE_SIZE, Limit, Offset, Words
from decisions import record_export, records, shape
from discussions.access import Permission
from discussions.errors import NotFoundError
from discussions.start.options import LONGEST_CHOICE

router = Router(tags=["Decisions"])

REFUSALS = problems(400, 403, 404, 409, 413)
Text = Annotated[str, Field(max_length=records.LONGEST_TEXT)]


class Edit(Body):
    version: int | None = Field(
        None, description="The version that you read, or 0 for none. Any other is left unchanged."
    )

    def given(self) -> dict[str, Any]:
        """Returns the fields that were sent. A null clears one."""
        sent = self.model_dump(exclude_unset=True, exclude={"version"})
        return {name: "" if value is None else value for name, value in sent.items()}


class Deciding(Edit):
    option: str = Field(
        min_length=1,
        max_length=LONGEST_CHOICE,
        description="What was decided. It need not be one of the options.",
    )
    reason: Text | None = None
    review_on: str | None = Field(None, description="YYYY-MM-DD.")
    decided_by: str | None = Field(
        None, max_length=records.LONGEST_NAMES, description="By default, your name."
    )
    expected: Text | None = Field(None, description="What you expect to happen.")
    likelihood: float | None = Field(None, ge=0, le=100, description="Of what is expected.")


class Happened(Edit):
    outcome: Text | None = Field(None, description="What happened.")
    right_option: str | None = Field(None, description="Null, or `cannot tell`, scores nobody.")


class Decisions(Schema):
    count: int
    items: list[shape.ListedDecision]


@router.get("/decisions", response={200: Decisions, **problems()})
def list_decisions(
    request: Call, q: Words = "", due: bool = False, limit: Limit = PAGE_SIZE, offset: Offset = 0
) -> dict[str, Any]:
    """Those that you can read: first those due for review, then the newest."""
    found = records.search(request.auth, q)
    found = found.due() if due else found
    items = record_export.listed(records.page(found, limit, offset))
    return {"count": found.count(), "items": items}


@router.get("/discussions/{id}/decision", response={200: shape.Decision, **problems(403, 404)})
def read_decision(request: Call, id: str) -> shape.Decision:
    """The decision, its outcome and its history."""
    if decision := record_export.decision_in(find_discussion(request, id)):
        return decision
    raise NotFoundError(records.NO_DECISION)


@router.put(
    "/discussions/{id}/decision",
    response={200: shape.Decision, **REFUSALS},
    openapi_extra=documented(Deciding),
)
def record_decision(request: Call, id: str) -> shape.Decision:
    """Records it, or changes it and keeps the history. A field that is left out stays as it is."""
    discussion, body = find_discussion(request, id, Permission.DECIDE), read_json(request, Deciding)
    given = body.given()
    if "likelihood" in given:
        given["likelihood"] = None if body.likelihood is None else round(body.likelihood)
    decision = records.record(discussion, request.auth, body.version, **given)
    return record_export.whole(discussion, decision)


@router.post(
    "/discussions/{id}/outcome",
    response={201: shape.Decision, **REFUSALS},
    openapi_extra=documented(Happened),
)
def record_outcome(request: Call, id: str) -> Status[shape.Decision]:
    """Records or corrects what happened. After it nobody can give or change a view."""
    discussion, body = find_discussion(request, id, Permission.DECIDE), read_json(request, Happened)
    decision = records.record_outcome(discussion, request.auth, body.version, **body.given())
    return Status(201, record_export.whole(discussion, decision))
