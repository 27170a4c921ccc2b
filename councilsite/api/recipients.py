"""Who saw what of a discussion."""

from ninja import Router

from councilsite.api.access import Call, find_discussion
from councilsite.api.errors import problems
from discussions.recipients import Recipients, recipients

router = Router(tags=["Discussions"])


@router.get("/{id}/recipients", response={200: Recipients, **problems(403, 404)})
def list_recipients(request: Call, id: str) -> Recipients:
    """Every outside party that was sent any of it, from the ledger. Failed attempts count."""
    return recipients(find_discussion(request, id), request.auth)
