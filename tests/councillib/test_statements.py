"""These lean on Django's compiler, which is not a public API."""

from decimal import Decimal

from django.utils import timezone

from councillib.statements import Repeated, update
from discussions.models import Discussion, Turn
from tests.discussions.driving import discuss
from tests.discussions.exports import samples


def test_a_repeated_query_gives_fresh_values_of_the_right_types(member):
    discussion = samples.stored(member)
    query = Repeated(Discussion.objects.values_list("skipped_seats", "owner__is_active", "rounds"))
    assert query.rows() == [([], True, discussion.rounds)]
    Discussion.objects.update(skipped_seats=[2])
    assert query.rows() == [([2], True, discussion.rounds)]


def test_an_update_stores_one_row_as_save_would(member, loopback):
    loopback.use("anthropic")
    turn = discuss(member, rounds=1).turns.first()
    others = list(Turn.objects.exclude(pk=turn.pk).values())
    changes = {"text": "100%s", "data": {"a": None}, "cost": Decimal("0.0123"), "seat_id": None}
    changes |= {"finished_at": timezone.now(), "retried": True}
    vars(turn).update(changes)
    update(turn)
    assert Turn.objects.values(*changes).get(pk=turn.pk) == changes
    assert list(Turn.objects.exclude(pk=turn.pk).values()) == others
