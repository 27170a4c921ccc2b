"""Whether a discussion is local only, and the check on all that leaves it but calls to models."""

import re
from collections.abc import Collection, Sequence
from functools import cache
from typing import Any

from django.contrib.auth.models import User

from billing import places
from billing.boundary import Boundary, boundary_of, marks, rules_for
from billing.marking import has_marking, marking_of
from billing.models import Charge
from billing.sent import Sent as Sent
from councillib.db import persistently
from councillib.documents.source import Source
from councillib.errors import CouncilError
from discussions.models import Discussion
from settings_app.backends.catalog import Backends

OPENING = 400
_ID = re.compile(r"(?<![0-9a-f])[0-9a-f]{12}(?![0-9a-f])")


class LocalOnlyError(CouncilError):
    pass


def is_local_only(discussion: Discussion) -> bool:
    """Says whether it was started so, or staff now require it. It need not be stored yet."""
    return bool(discussion.options.local_only) or boundary_for(discussion).local_only


def boundary_for(discussion: Discussion) -> Boundary:
    chosen, askers = lineage(discussion)
    return Boundary.of(rules_for(askers), local_only=chosen)


def backends_for(discussion: Discussion) -> Backends:
    return Backends(discussion.owner, boundary_for(discussion))


def lineage(discussion: Discussion) -> tuple[bool, set[int | None]]:
    """Says whether it or an ancestor was started local only, and whose words they carry, by id."""
    return _lineage(discussion, _threads_of([discussion]))


def hand_down(pk: str) -> None:
    """Gives a discussion's follow-ups its parent and its rules, before it is deleted."""
    if not (follow_ups := list(Discussion.objects.filter(parent=pk).select_for_update())):
        return
    going = Discussion.objects.get(pk=pk)
    for each in follow_ups:
        bound = {going.owner_id, *going.interjectors, *each.interjectors} - {each.owner_id, None}
        each.parent_id, each.interjectors = going.parent_id, sorted(bound)
        if going.options.local_only:
            each.stored_options["local_only"] = True
        each.save(update_fields=["parent", "interjectors", "stored_options"])


def marking(discussion: Discussion) -> str:
    """Returns the words by which a copy of a local-only discussion is known again, or ""."""
    return markings([discussion])[0]


def markings(discussions: Sequence[Discussion]) -> list[str]:
    """Returns each one's marking. It reads the rules once for each set of owners."""
    threads = _threads_of(discussions)
    is_required = cache(lambda askers: Boundary.of(rules_for(askers)).local_only)

    def of(discussion: Discussion) -> str:
        chosen, askers = _lineage(discussion, threads)
        is_local = chosen or is_required(frozenset(askers))
        return marking_of(discussion.pk) if is_local else ""

    return list(map(of, discussions))


def check_unmarked(what: str, text: str) -> None:
    if has_marking(text):
        raise _from_local_only(what)


def check_words(discussion: Discussion, what: str, text: str) -> None:
    """Refuses words that carry a marking, unless the discussion is local only too."""
    if has_marking(text) and not is_local_only(discussion):
        raise LocalOnlyError(
            f"{what} quotes a local-only discussion, and this one is not local only. Leave the "
            "quotation out, or start one that is."
        )


def check_material(discussion: Discussion, sources: Sequence[Source], topic: str = "") -> None:
    """Refuses what was taken from a local-only discussion, unless this is one too."""
    if not (sources or topic) or is_local_only(discussion):
        return
    check_unmarked("The question", topic)
    named: dict[str, str] = {}
    for source in sources:
        check_unmarked(source.name, source.text)
        # A note is named after its discussion, and an export from before a rule has no marking.
        named |= dict.fromkeys(_ID.findall(f"{source.name} {source.text[:OPENING]}"), source.name)
    for pk, origin in Discussion.objects.defer("topic", "imported").in_bulk(named).items():
        if is_local_only(origin):
            raise _from_local_only(named[pk])


def check_may_speak_in(discussion: Discussion, user: User | None) -> None:
    """Refuses someone whose words the discussion would send where their own rules forbid."""
    if user is None or user == discussion.owner or (theirs := boundary_of(user)) == Boundary():
        return
    here, backends = boundary_for(discussion), Backends(discussion.owner, theirs)
    used = {*discussion.seats.values_list("backend", flat=True)}
    used |= {each["backend"] for part in discussion.casting.values() for each in part}
    if (theirs.local_only and not here.local_only) or any(map(backends.refusal, used)):
        raise LocalOnlyError(
            "Staff's rules keep your words from where this discussion sends its text. Write a "
            "comment instead, or ask a follow-up of your own."
        )


def check(discussion: Discussion, url: str, *, own: bool = False, name: str = "") -> bool:
    """Raises if nothing may go to the address. Otherwise says if it is the organisation's own."""
    inside = places.is_marked(url, marks()) if url else own
    if not inside and is_local_only(discussion):
        raise _outside(places.host_of(url) or name)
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


async def visit(discussion: Discussion, url: str) -> None:
    """Permits one request for a link that a councilor opens."""
    await persistently(permit, discussion, url, Charge.Purpose.LINK)


class Visits:
    """Permits the requests for a question's links, and holds their rows until it is stored."""

    def __init__(self, discussion: Discussion) -> None:
        self._discussion, self._marks = discussion, marks()
        self._local_only = is_local_only(discussion)
        self.rows: list[Charge] = []

    async def __call__(self, url: str) -> None:
        inside = places.is_marked(url, self._marks)
        if self._local_only and not inside:
            raise _outside(places.host_of(url))
        self.rows.append(departure(self._discussion, url, Charge.Purpose.LINK, inside=inside))


def keep_visits(discussion: Discussion, rows: Sequence[Charge]) -> None:
    for row in rows:
        row.discussion_id = discussion.pk
    Charge.objects.bulk_create(rows)


def forget_links() -> None:
    """Blanks the hosts that deleted discussions linked to, which were words of theirs."""
    links = Charge.objects.filter(state=Charge.State.FREE, purpose=Charge.Purpose.LINK)
    orphans = links.exclude(host="").exclude(discussion_id__in=Discussion.objects.values("pk"))
    orphans.update(host="")


def _threads_of(discussions: Collection[Discussion]) -> dict[str | None, tuple[Any, ...]]:
    """Maps each id in the follow-ups' threads to its parent, owner, interjectors and options."""
    if not (threads := {each.thread for each in discussions if each.parent_id}):
        return {}
    rows = Discussion.objects.filter(thread__in=threads).order_by()
    facts = rows.values_list("pk", "parent", "owner", "interjectors", "stored_options")
    return {row[0]: row[1:] for row in facts}


def _lineage(
    discussion: Discussion, threads: dict[str | None, tuple[Any, ...]]
) -> tuple[bool, set[int | None]]:
    chosen = bool(discussion.options.local_only)
    askers = {discussion.owner_id, *discussion.interjectors}
    # A run holds its discussion for long, and meanwhile the parent may be deleted.
    pk, seen = discussion.pk if discussion.pk in threads else discussion.parent_id, set()
    while pk in threads and pk not in seen:
        seen.add(pk)
        pk, owner, interjectors, options = threads[pk]
        chosen |= bool(options.get("local_only"))
        askers |= {owner, *interjectors}
    return chosen, askers


def _outside(name: str) -> LocalOnlyError:
    return LocalOnlyError(
        f"This discussion is local only, and {name or 'that'} is not marked as the organisation's "
        "own. Go without it, or ask staff to mark it."
    )


def _from_local_only(what: str) -> LocalOnlyError:
    return LocalOnlyError(
        f"{what} comes from a local-only discussion. Make this one local only too, or leave it out."
    )
