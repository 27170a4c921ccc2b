"""Who saw what: the outside parties that a discussion's ledger rows went to."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from operator import or_

from django.contrib.auth.models import User
from django.db.models import Q

# On Python 3.11 pydantic, which describes these for the API, reads only this TypedDict.
from typing_extensions import TypedDict

from billing.models import Charge
from billing.sent import Sent
from discussions import access, privacy, threads
from discussions.access import Permission
from discussions.formats.values import Kind
from discussions.models import Attachment, Discussion, Turn
from discussions.transcript import phrases
from discussions.transcript.document import iso_time


class SentTurn(TypedDict):
    id: int
    discussion: str
    name: str


class Party(TypedDict):
    """One host. A thing is listed if any part of it was sent, in any attempt."""

    # None for a command, for whoever holds a link, and where it was not recorded.
    host: str | None
    names: list[str]
    purposes: list[str]
    # It was sent these on behalf of a later discussion in the thread.
    byFollowUp: bool
    firstAt: str
    lastAt: str
    attempts: int
    failed: int
    # False for calls from before such details were kept. The rest is then empty.
    recorded: bool
    question: bool
    title: bool
    sourceNames: bool
    toolArguments: bool
    sources: list[str]
    turns: list[SentTurn]
    earlierQuestions: list[str]
    # Sources, turns and questions that are deleted, or not shared with the reader.
    unlisted: int


class Recipients(TypedDict):
    localOnly: bool
    imported: bool
    # Calls and requests to the organisation's own machines, which are not among the parties.
    inside: int
    parties: list[Party]


class _Names:
    """What the reader may know of the things that rows refer to."""

    def __init__(self, discussion: Discussion, reader: User | None) -> None:
        self.earlier = threads.ancestors(discussion, reader)
        within = Q(discussion__in=[*self.earlier, discussion.pk])
        sources = Attachment.objects.filter(within).values_list("pk", "name", "discussion")
        self.sources = {pk: name for pk, name, _ in sources}
        turns = Turn.objects.filter(within).order_by("pk")
        self.turns = {
            turn.pk: SentTurn(id=turn.pk, discussion=turn.discussion_id, name=_name(turn))
            for turn in turns.only("discussion", "kind", "round", "name", "status", "model")
        }
        self.own = Sent(
            sources=frozenset(pk for pk, _, of in sources if of == discussion.pk),
            turns=frozenset(pk for pk, t in self.turns.items() if t["discussion"] == discussion.pk),
        )


def recipients(discussion: Discussion, reader: User | None) -> Recipients:
    """Lists them in the order of their first attempts. The reader needs `Permission.READ`."""
    names, inside = _Names(discussion, reader), 0
    groups: dict[tuple[str, bool, bool], list[tuple[Charge, Sent]]] = defaultdict(list)
    for row in _rows(discussion, reader):
        is_later, sent = row.discussion_id != discussion.pk, Sent.of(row.sent or {})
        if is_later and row.sent is not None:
            sent = Sent(
                question=discussion.pk in sent.earlier,
                sources=sent.sources & names.own.sources,
                turns=sent.turns & names.own.turns,
            )
            if sent == Sent():
                continue
        if row.inside or (row.sent is None and row.backend == "local"):
            inside += not is_later
        else:
            groups[row.host or row.backend, is_later, row.sent is None].append((row, sent))
    return Recipients(
        localOnly=privacy.is_local_only(discussion),
        imported=bool(discussion.imported),
        inside=inside,
        parties=[_party(rows, names, is_later) for (_, is_later, _), rows in groups.items()],
    )


def _rows(discussion: Discussion, reader: User | None) -> Iterator[Charge]:
    """Yields its own rows, and those of follow-ups that the reader may know of."""
    later = threads.descendants(discussion, threads.parents_in(discussion.thread))
    wanted = Q(discussion_id=discussion.pk)
    if access.may(reader, Permission.READ_PRIVATE, discussion):
        # Its owner learns where its words went, even by a follow-up that is private or deleted.
        wanted |= Q(thread=discussion.thread)
    else:
        later &= access.readable_in_thread(reader, discussion)
    rows = Charge.objects.filter(wanted | Q(discussion_id__in=later)).order_by("at", "pk")
    return rows.defer("cost", "counted").iterator()


def _party(rows: Sequence[tuple[Charge, Sent]], names: _Names, is_later: bool) -> Party:
    charges = [charge for charge, _ in rows]
    sent = reduce(or_, {each for _, each in rows})
    known = replace(
        sent,
        sources=sent.sources.intersection(names.sources),
        turns=sent.turns.intersection(names.turns),
        earlier=sent.earlier.intersection(names.earlier),
    )
    return Party(
        host=charges[0].host or None,
        names=_distinct([each.backend for each in charges]),
        purposes=_distinct([each.purpose for each in charges]),
        byFollowUp=is_later,
        firstAt=iso_time(charges[0].at),
        lastAt=iso_time(charges[-1].at),
        attempts=len(charges),
        failed=sum(bool(each.failure) or each.state == Charge.State.UNBILLED for each in charges),
        recorded=charges[0].sent is not None,
        question=sent.question,
        title=sent.title,
        sourceNames=sent.names,
        toolArguments=sent.words,
        sources=_distinct([names.sources[pk] for pk in sorted(known.sources)]),
        turns=[names.turns[pk] for pk in sorted(known.turns)],
        earlierQuestions=[pk for pk in names.earlier if pk in known.earlier],
        unlisted=_count(sent) - _count(known),
    )


def _count(sent: Sent) -> int:
    return len(sent.sources) + len(sent.turns) + len(sent.earlier)


def _distinct(words: Collection[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, words)))


def _name(turn: Turn) -> str:
    is_typed = turn.kind == Kind.INTERJECTION
    return f"An interjection by {turn.name}" if is_typed else phrases.step_name(turn)
