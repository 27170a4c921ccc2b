"""Fills a database with finished discussions, quickly and the same way every time.

Import it once Django is set up, or run `python -m tests.benchmarks.stock COUNT` to fill the home
that COUNCIL_HOME names.
"""

import os
import sys
from datetime import timedelta
from decimal import Decimal
from itertools import accumulate, product
from random import Random

# Words that a benchmark can search for: in nearly all, in one of a hundred, and in one discussion.
COMMON, OCCASIONAL, RARE = "the", "microservices", "zeppelin"
NAMES = ("The Strategist", "The Creative", "The Critic")
BATCH = 500

_SYLLABLES = [a + b for a, b in product("bcdfglmnprst", "aeiou")]
_INVENTED = ["".join(parts) for parts in product(_SYLLABLES, repeat=3)][::7]
Random(0).shuffle(_INVENTED)
_WORDS = [COMMON, "and", "should", "because", "team", "cost", "risk", *_INVENTED]
# Zipf's law, as in real prose.
_WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))


def stock(count, owner=None, *, seed=0, words_per_turn=200):
    """Each has three councilors, two rounds, a title and a summary: 8 turns. Returns the ids."""
    from django.db import transaction
    from django.utils import timezone

    from discussions import search
    from discussions.models import Discussion, Seat, Turn

    random, now, ids = Random(seed), timezone.now(), []
    sentences = [
        " ".join(random.choices(_WORDS, cum_weights=_WEIGHTS, k=20)).capitalize() + "."
        for _ in range(min(20_000, count * 80))
    ]

    def prose():
        return " ".join(random.choices(sentences, k=max(1, words_per_turn // 20)))

    for first in range(0, count, BATCH):
        discussions, seats, turns = [], [], []
        for number in range(first, min(first + BATCH, count)):
            pk, started = f"{random.getrandbits(48):012x}", now - timedelta(minutes=count - number)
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
            seats += (own := _seats(Seat, discussion))
            turns += _turns(Turn, discussion, own, prose)
            turns[-1].text += f" {OCCASIONAL}" * (number % 100 == 0) + f" {RARE}" * (number == 0)
        with transaction.atomic():
            Discussion.objects.bulk_create(discussions)
            Seat.objects.bulk_create(seats)
            Turn.objects.bulk_create(turns)
        ids += [discussion.pk for discussion in discussions]
    search.catch_up()
    return ids


def _seats(model, discussion):
    return [
        model(
            discussion=discussion,
            number=number,
            role="secretary" if name == "Secretary" else "councilor",
            councilor_id=name.split()[-1].lower(),
            name=name,
            backend="anthropic",
            model="claude-haiku-4-5",
        )
        for number, name in enumerate((*NAMES, "Secretary"), 1)
    ]


def _turns(model, discussion, seats, prose):
    *councilors, secretary = seats
    steps = [("title", "title", 0, secretary, discussion.title)]
    steps += [
        (f"round-{number}-seat-{seat.number}", "speech", number, seat, prose())
        for number, seat in product((1, 2), councilors)
    ]
    steps.append(("conclusion", "conclusion", 1000, secretary, prose()))
    return [
        model(
            discussion=discussion,
            key=key,
            kind=kind,
            round=number,
            position=seat.number,
            seat=seat,
            name=seat.name,
            status="complete",
            backend=seat.backend,
            model=seat.model,
            input_tokens=900,
            output_tokens=300,
            cost=Decimal("0.0024"),
            started_at=discussion.created_at,
            finished_at=discussion.completed_at,
            text=text,
        )
        for key, kind, number, seat, text in steps
    ]


if __name__ == "__main__":
    import django

    if not os.environ.get("COUNCIL_HOME"):
        sys.exit("Set COUNCIL_HOME to a throwaway folder.")
    os.environ["DJANGO_SETTINGS_MODULE"] = "councilsite.settings"
    django.setup()

    from councilsite.schema import migrate_if_needed
    from settings_app.owner import site_owner

    migrate_if_needed()
    stock(int(sys.argv[1]), site_owner())
