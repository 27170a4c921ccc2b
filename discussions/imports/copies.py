"""Copies of one run. The Node tool writes `output/` before the summary, and `history/` after."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Self

from django.contrib.auth.models import User
from django.db.models import QuerySet

from discussions import storage
from discussions.formats.values import Kind
from discussions.models import Discussion, Infographic, Seat, Turn

IMPORTED = "import:"
SPOKEN = (Kind.SPEECH, Kind.INTERJECTION)
# The Node tool's ids name its history files. Its output files begin with this.
OUTPUT_FILE = "council-"


@dataclass(frozen=True)
class Copy:
    """A run's rows, stored or not."""

    discussion: Discussion
    seats: Sequence[Seat]
    turns: Sequence[Turn]
    infographics: Sequence[Infographic]

    @classmethod
    def of(cls, stored: Discussion) -> Self:
        turns = stored.turns.select_related("seat").order_by("pk")
        return cls(stored, list(stored.seats.all()), list(turns), list(stored.infographics.all()))

    def is_of_the_same_run(self, other: Self) -> bool:
        """Says whether the same was said, and neither contradicts the other's conclusion."""
        conclusions = {*self._said(Kind.CONCLUSION), *other._said(Kind.CONCLUSION)}
        ended_alike = self.discussion.status == other.discussion.status and len(conclusions) < 2
        return ended_alike and self._said(*SPOKEN) == other._said(*SPOKEN)

    def _said(self, *kinds: Kind) -> list[str]:
        return [turn.text for turn in self.turns if turn.kind in kinds]


def imported_by(owner: User | None) -> QuerySet[Discussion]:
    return Discussion.objects.filter(owner=owner, request_key__startswith=IMPORTED).order_by()


def stored_copy(new: Copy, owner: User | None) -> Copy | None:
    started, moment = new.discussion.created_at, timedelta(milliseconds=1)
    near = imported_by(owner).filter(
        created_at__gt=started - moment, created_at__lt=started + moment, topic=new.discussion.topic
    )
    stored = map(Copy.of, near.order_by("pk"))
    return next((each for each in stored if each.is_of_the_same_run(new)), None)


def top_up(kept: Copy, other: Copy) -> bool:
    """Adds to a stored copy whatever only the other holds. Says whether a reader would notice."""
    discussion, theirs = kept.discussion, other.discussion.imported
    ours, names = discussion.imported, known_as(discussion) | known_as(other.discussion)
    before, is_renamed = (discussion.title, dict(ours["keys"])), names != known_as(discussion)
    added = [*_add_turns(kept, other), *_add_pictures(kept, other)]
    keys = theirs["keys"] | ours["keys"]
    if discussion.parent_id:
        forget_parent(keys)
    discussion.title, ours["keys"] = discussion.title or other.discussion.title, keys
    has_grown = bool(added) or before != (discussion.title, keys)
    if str(keys.get("importedId")).startswith(OUTPUT_FILE):
        keys["importedId"] = min(names, key=lambda name: (name.startswith(OUTPUT_FILE), name))
    if has_grown or is_renamed:
        ours["names"] = dict.fromkeys(sorted(names), True)
        discussion.save(update_fields=["title", "imported"])
    return has_grown


def known_as(discussion: Discussion) -> set[str]:
    """Returns its ids in other places, and the names of the files that it came from."""
    first = filter(None, [discussion.imported["keys"].get("importedId")])
    return {*discussion.imported.get("names", ()), *map(str, first)}


def forget_parent(keys: dict[str, object]) -> None:
    """Drops the file's copy of what it follows, which would outlive the linked discussion."""
    keys.pop("continuedFrom", None)
    keys.pop("follows", None)


def join_duplicates(owner: User | None) -> list[str]:
    """Makes one of each run that is stored twice, unless people have worked on both copies."""
    alike, joined = defaultdict(list), []
    for pk, started in imported_by(owner).values_list("pk", "created_at"):
        alike[started].append(pk)
    for ids in (ids for ids in alike.values() if ids[1:]):
        copies = list(map(Copy.of, Discussion.objects.filter(pk__in=ids).select_for_update()))
        copies.sort(key=lambda each: (not _is_in_use(each.discussion), -len(each.turns)))
        kept = copies[0]
        for other in (each for each in copies[1:] if _is_spare(each, kept)):
            other.discussion.imported.setdefault("names", {})[other.discussion.pk] = True
            top_up(kept, other)
            storage.erase(other.discussion)
            kept = Copy.of(kept.discussion)
            joined.append(kept.discussion.pk)
    return joined


def _is_spare(other: Copy, kept: Copy) -> bool:
    one, two = kept.discussion, other.discussion
    was_renamed = bool(one.title and two.title) and one.title != two.title
    is_same = one.topic == two.topic and kept.is_of_the_same_run(other)
    return is_same and not (was_renamed or _is_in_use(two))


def _is_in_use(discussion: Discussion) -> bool:
    """Says whether it is shared, or anything of any app refers to it but its own rows."""
    links = (
        link
        for link in Discussion._meta.get_fields(include_hidden=True)
        if link.auto_created and link.related_model not in (None, Seat, Turn, Infographic)
    )
    return bool(discussion.site_access) or any(
        link.related_model._base_manager.filter(**{link.remote_field.name: discussion}).exists()  # type: ignore[union-attr]
        for link in links
    )


def _add_turns(kept: Copy, other: Copy) -> list[Turn]:
    discussion, held = kept.discussion, {turn.key for turn in kept.turns}
    seats = {seat.councilor_id: seat for seat in kept.seats}
    turns = [turn for turn in other.turns if turn.key not in held and turn.kind not in SPOKEN]
    for turn in turns:
        if (seat := turn.seat) and seat.councilor_id not in seats:
            seat.pk, seat.discussion = None, discussion
            seat.number = max((each.number for each in seats.values()), default=0) + 1
            seat.save(force_insert=True)
            seats[seat.councilor_id] = seat
        turn.pk, turn.discussion, turn.seat = None, discussion, seat and seats[seat.councilor_id]
        if extras := other.discussion.imported["turns"].get(turn.key):
            discussion.imported["turns"][turn.key] = extras
    return Turn.objects.bulk_create(turns)


def _add_pictures(kept: Copy, other: Copy) -> list[Infographic]:
    held = {bytes(row.image) for row in kept.infographics}
    pictures = [row for row in other.infographics if row.image and bytes(row.image) not in held]
    for picture in pictures:
        picture.pk, picture.discussion = None, kept.discussion
    return Infographic.objects.bulk_create(pictures)
