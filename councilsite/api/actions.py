"""What can be done to a discussion once it has begun."""

from collections.abc import Callable
from functools import partial

from ninja import P, PathEx, Router, Schema, Status
from pydantic import ConfigDict, Field

from councilsite.api import idempotency
from councilsite.api.access import Call, find_discussion
from councilsite.api.bodies import Body, documented, read_json
from councilsite.api.errors import problems
from councilsite.option_types import CostCap
from discussions import services
from discussions.access import Permission
from discussions.actions import Action, Actions
from discussions.formats.frame import MOST_QUESTIONS
from discussions.models import Discussion, Turn
from discussions.overview import run_of

router = Router(tags=["Steering"])


class Interjection(Body):
    text: str = Field(
        min_length=1,
        max_length=services.MAX_INTERJECTION_CHARACTERS,
        examples=["We are a team of four."],
    )


class Reply(Body):
    answers: list[str] = Field(
        [],
        max_length=MOST_QUESTIONS,
        description="In the order of the frame's questions. An empty one is assumed.",
        examples=[["About 400 clinics."]],
    )
    options: list[str] | None = Field(
        None, description="Replaces the chair's. An empty list leaves the answer open."
    )
    done: bool = Field(True, description="False keeps these answers, and prolongs the wait.")


class Resumption(Body):
    cost_cap: CostCap = None
    run: str | None = Field(
        None, description="The overview's `run`. If it has been resumed since, nothing is done."
    )


class Drawing(Body):
    known: int | None = Field(
        None,
        ge=0,
        description="How many `infographicDetails` you saw. If there are more, nothing is done.",
    )


class Retry(Body):
    model_config = ConfigDict(json_schema_extra={"examples": [{}]})

    backend: str = Field("", description="By default, the one that the councilor names now.")
    model: str = Field("", description="By default, the one that the councilor names now.")


class Heard(Schema):
    id: int = Field(description="The id of the interjection's turn.")
    round: int


class Accepted(Schema):
    id: str
    status: str


ACCEPTS = {202: Accepted, **problems(403, 404, 409)}


@router.post(
    "/{id}/interjections",
    response={201: Heard, **problems(400, 403, 404, 409, 413)},
    openapi_extra=documented(Interjection) | idempotency.DOCUMENTED,
)
def interject(request: Call, id: str) -> Status[Turn]:
    """Every turn that starts afterwards sees it, also after a resume.

    Once the conclusion has begun, follow up.
    """
    discussion = find_discussion(request, id, Permission.INTERJECT)
    text = read_json(request, Interjection).text
    return Status(201, idempotency.interject_once(request, discussion, text))


@router.post(
    "/{id}/answers", response=ACCEPTS | problems(400, 413), openapi_extra=documented(Reply)
)
def answer(request: Call, id: str) -> Status[Discussion]:
    """Answers the chair's questions, while a discussion begun with `ask_first` waits for them."""
    reply = read_json(request, Reply).model_dump()
    return _as_owner(request, id, partial(services.answer, **reply))


@router.post("/{id}/stop", response=ACCEPTS)
def stop(request: Call, id: str) -> Status[Discussion]:
    """Keeps what was said and pays for nothing more. The status follows within a second."""
    return _as_owner(request, id, services.stop)


@router.post("/{id}/wrap-up", response=ACCEPTS)
def wrap_up(request: Call, id: str) -> Status[Discussion]:
    """Stops the councilors, and concludes from what they have said."""
    return _as_owner(request, id, services.wrap_up)


@router.post(
    "/{id}/resume", response=ACCEPTS | problems(400, 413), openapi_extra=documented(Resumption)
)
def resume(request: Call, id: str) -> Status[Discussion]:
    """Finishes a stopped or interrupted discussion, or tries all its failed turns again."""
    asked = read_json(request, Resumption)

    def once(discussion: Discussion) -> None:
        if asked.run in (None, run_of(discussion)):
            services.resume(discussion, cost_cap=asked.cost_cap)

    return _as_owner(request, id, once)


@router.post(
    "/{id}/infographics", response=ACCEPTS | problems(400, 413), openapi_extra=documented(Drawing)
)
def draw(request: Call, id: str) -> Status[Discussion]:
    """Has a picture of the conclusion drawn. It joins the export when it is ready."""
    from discussions.engine.jobs import order_infographics

    known = read_json(request, Drawing).known
    discussion = find_discussion(request, id, Permission.DRAW)
    if known is None or discussion.infographics.count() <= known:
        Actions.of(discussion).check(Action.DRAW)
        order_infographics(discussion)
    return Status(202, discussion)


@router.post(
    "/{id}/turns/{turn}/retry",
    response=ACCEPTS | problems(400, 413),
    openapi_extra=documented(Retry),
)
def retry(request: Call, id: str, turn: PathEx[int, P(ge=1)]) -> Status[Discussion]:
    """Tries one failed turn again, on another model if given one, and rewrites the conclusion."""
    choice = read_json(request, Retry).model_dump()
    return _as_owner(request, id, partial(services.retry, turn_id=turn, **choice))


@router.post("/{id}/turns/{turn}/skip", response=ACCEPTS)
def skip(request: Call, id: str, turn: PathEx[int, P(ge=1)]) -> Status[Discussion]:
    """Goes on without the councilor who is speaking this turn. Their turns can be retried later."""
    return _as_owner(request, id, partial(services.skip, turn_id=turn))


def _as_owner(call: Call, id: str, act: Callable[[Discussion], object]) -> Status[Discussion]:
    discussion = find_discussion(call, id, Permission.STEER)
    act(discussion)
    return Status(202, discussion)
