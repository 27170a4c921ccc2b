"""Whether a discussion is local only, and the check on all that leaves it but calls to models."""

from billing import places
from billing.boundary import Boundary, marks, rules_for
from billing.models import Charge
from billing.sent import Sent
from councillib.errors import CouncilError
from discussions.models import Discussion

__all__ = ["LocalOnlyError", "Sent", "boundary_for", "is_local_only", "permit"]


class LocalOnlyError(CouncilError):
    pass


def is_local_only(discussion: Discussion) -> bool:
    """Says whether it was started so, or staff now require it. It need not be stored yet."""
    return bool(discussion.options.local_only) or boundary_for(discussion).local_only


def boundary_for(discussion: Discussion) -> Boundary:
    chosen = bool(discussion.options.local_only)
    return Boundary.of(rules_for(askers(discussion)), local_only=chosen)


def askers(discussion: Discussion) -> set[int | None]:
    """Returns the ids of those whose rules bind it: its owner, and the owners of its ancestors."""
    found, pk = {discussion.owner_id}, discussion.parent_id
    if pk:
        thread = Discussion.objects.filter(thread=discussion.thread).order_by()
        rows = {row[0]: row[1:] for row in thread.values_list("pk", "parent", "owner")}
        while pk in rows:
            pk, owner = rows.pop(pk)
            found.add(owner)
    return found


def check(discussion: Discussion, url: str, *, own: bool = False, name: str = "") -> bool:
    """Raises if nothing may go to the address. Otherwise says if it is the organisation's own."""
    inside = places.is_marked(url, marks()) if url else own
    if not inside and is_local_only(discussion):
        raise LocalOnlyError(
            f"This discussion is local only, and {places.host_of(url) or name or 'that'} is not "
            "marked as the organisation's own. Go without it, or ask staff to mark it."
        )
    return inside


def permit(
    discussion: Discussion,
    url: str,
    purpose: str,
    *,
    sent: Sent | None = None,
    own: bool = False,
    name: str = "",
) -> None:
    """Checks something that is about to leave, and writes it in the ledger.

    A command has no `url`. It goes by its `name`, and is outside unless staff call it their `own`.
    """
    inside = check(discussion, url, own=own, name=name)
    departure(discussion, url, purpose, sent=sent, inside=inside, name=name).save()


def departure(
    discussion: Discussion,
    url: str,
    purpose: str,
    *,
    sent: Sent | None = None,
    inside: bool = False,
    name: str = "",
) -> Charge:
    """Returns the unsaved row for something that leaves and costs nothing."""
    return Charge(
        owner_id=discussion.owner_id,
        discussion_id=discussion.pk,
        thread=discussion.thread if discussion.parent_id else "",
        purpose=purpose,
        state=Charge.State.FREE,
        backend=name,
        host=places.host_of(url),
        inside=inside,
        sent=(sent or Sent()).stored,
        on_site_key=False,
        input_tokens=0,
        output_tokens=0,
        cost=0,
        counted=0,
    )
