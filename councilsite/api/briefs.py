"""A discussion's one-page brief."""

from typing import Literal, NotRequired, cast

from django.http import HttpResponse
from ninja import Router

from audit.log import record_export
from councilsite.api.access import Call, find_discussion
from councilsite.api.errors import problems
from decisions.briefs import editing
from decisions.briefs.downloads import MEDIA_TYPES, as_download
from decisions.briefs.parts import Brief

router = Router(tags=["The team"])

AS_FILE = {
    each: {"schema": {"type": "string", "format": "binary"}} for each in MEDIA_TYPES.values()
}


class MarkedBrief(Brief):
    # Only for a local-only discussion.
    marking: NotRequired[str]


@router.get(
    "/{id}/brief",
    response={200: MarkedBrief, **problems(403, 404)},
    openapi_extra={"responses": {200: {"content": AS_FILE}}},
)
def read_brief(
    request: Call, id: str, format: Literal["json", "pdf", "docx"] = "json"
) -> MarkedBrief | HttpResponse:
    """Drafted from the record, with its owner's edits. It costs nothing."""
    brief = editing.standing(find_discussion(request, id))
    answer = _marked(brief) if format == "json" else as_download(brief.sheet(), format)
    record_export(request.auth, f"discussion {id}", f"Its brief, as {format}")
    return answer


def _marked(brief: editing.Standing) -> MarkedBrief:
    marked = cast(MarkedBrief, brief.export())
    if marking := brief.marking():
        marked["marking"] = marking
    return marked
