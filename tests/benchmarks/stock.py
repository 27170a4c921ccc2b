"""Fills a database with finished discussions, quickly and the same way every time.

Import it once Django is set up, or run `python -m tests.benchmarks.stock COUNT` to fill the home
that COUNCIL_HOME names.
"""

import os
import sys
from datetime import timedelta
from decimal import Decimal
from itertools import accumulate, chain, product
from random import Random

# Words that a benchmark can search for: in nearly all, in one of a hundred, and in one discussion.
COMMON, OCCASIONAL, RARE = "the", "microservices", "zeppelin"
NAMES = ("The Strategist", "The Creative", "The Critic")
BATCH = 500
YEAR = timedelta(days=365)
MODEL = {"backend": "anthropic", "model": "claude-haiku-4-5"}
CALL = {**MODEL, "input_tokens": 900, "output_tokens": 300, "cost": Decimal("0.0024")}

_SYLLABLES = [a + b for a, b in product("bcdfglmnprst", "aeiou")]
_INVENTED = ["".join(parts) for parts in product(_SYLLABLES, repeat=3)][::7]
Random(0).shuffle(_INVENTED)
_WORDS = [COMMON, "and", "should", "because", "team", "cost", "risk", *_INVENTED]
# Zipf's law, as in real prose.
_WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))


def stock(count, owner=None, *, seed=0, words_per_turn=200):
    """Each has three councilors, two rounds, a title and a summary: 8 turns. Returns the ids."""
    from django.db import connection, transaction
    from django.utils import timezone

    from billing.models import Charge
    from discussions.models import Discussion, Seat, Turn
    from discussions.search import fulltext

    random, now, ids = Random(seed), timezone.now(), []
    sentences = [
        " ".join(random.choices(_WORDS, cum_weights=_WEIGHTS, k=20)).capitalize() + "."
        for _ in range(min(20_000, count * 80))
    ]

    def prose():
        return " ".join(random.choices(sentences, k=max(1, words_per_turn // 20)))

    for first in range(0, count, BATCH):
        discussions = []
        for number in range(first, min(first + BATCH, count)):
            pk, started = f"{random.getrandbits(48):012x}", now - YEAR / count * (count - number)
            discussion = Discussion(
                id=pk,
                thread=pk,
                owner=owner,
                title=random.choice(sentences)[:40].strip(),
                topic=f"Question {number}: {random.choice(sentences)}",
                mode=("freeform", "debate")[number % 2],
                status="complete",
                created_at=started,
                completed_at=started + timedelta(seconds=30),
            )
            discussions.append(discussion)
        seats = [_seats(Seat, discussion) for discussion in discussions]
        with transaction.atomic():
            Discussion.objects.bulk_create(discussions)
            Seat.objects.bulk_create(chain(*seats))
            turns, charges = [], []
            for number, (discussion, own) in enumerate(zip(discussions, seats, strict=True), first):
                at = connection.ops.adapt_datetimefield_value(discussion.created_at)
                turns += (said := _turns(discussion, own, prose, at))
                said[-1]["text"] += f" {OCCASIONAL}" * (number % 100 == 0)
                said[-1]["text"] += f" {RARE}" * (number == 0)
                charges += [{"discussion_id": discussion.pk, "at": at}] * len(said)
            _insert(Turn(status="complete", **CALL), turns)
            _insert(Charge(owner=owner, on_site_key=True, counted=CALL["cost"], **CALL), charges)
        ids += [discussion.pk for discussion in discussions]
    with connection.cursor() as cursor:
        # Written in bulk, a discussion's changes lie far apart, and it would be indexed twice.
        cursor.execute(
            "DELETE FROM discussions_search_due WHERE id NOT IN"
            " (SELECT MIN(id) FROM discussions_search_due GROUP BY discussion_id)"
        )
    fulltext.catch_up()
    return ids


def _seats(model, discussion):
    return [
        model(
            discussion=discussion,
            number=number,
            role="secretary" if name == "Secretary" else "councilor",
            councilor_id=name.split()[-1].lower(),
            name=name,
            **MODEL,
        )
        for number, name in enumerate((*NAMES, "Secretary"), 1)
    ]


def _turns(discussion, seats, prose, at):
    *councilors, secretary = seats
    steps = [("title", "title", 0, secretary, discussion.title)]
    steps += [
        (f"round-{number}-seat-{seat.number}", "speech", number, seat, prose())
        for number, seat in product((1, 2), councilors)
    ]
    steps.append(("conclusion", "conclusion", 1000, secretary, prose()))
    return [
        {
            "discussion_id": discussion.pk,
            "key": key,
            "kind": kind,
            "round": number,
            "position": seat.number,
            "seat_id": seat.pk,
            "name": seat.name,
            "started_at": at,
            "finished_at": at,
            "text": text,
        }
        for key, kind, number, seat, text in steps
    ]


def _insert(example, rows):
    """Copies of the example that differ in the rows' columns. The ORM would take minutes."""
    from django.db import connection

    shared = {
        field.column: field.get_db_prep_save(getattr(example, field.attname), connection)
        for field in example._meta.concrete_fields
        if not field.primary_key and field.column not in rows[0]
    }
    columns = [connection.ops.quote_name(name) for name in (*shared, *rows[0])]
    with connection.cursor() as cursor:
        cursor.executemany(
            f"INSERT INTO {example._meta.db_table} ({', '.join(columns)})"
            f" VALUES ({', '.join(['%s'] * len(columns))})",
            [(*shared.values(), *row.values()) for row in rows],
        )


if __name__ == "__main__":
    import django

    if not os.environ.get("COUNCIL_HOME"):
        sys.exit("Set COUNCIL_HOME to a throwaway folder.")
    os.environ["DJANGO_SETTINGS_MODULE"] = "councilsite.settings"
    django.setup()

    from councillib.owner import site_owner
    from councilsite.schema import migrate_if_needed

    migrate_if_needed()
    count = int(sys.argv[1])
    # The seed makes the ids, so another count can be added to the same home.
    stock(count, site_owner(), seed=count)
