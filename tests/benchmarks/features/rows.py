"""Fills the home with what would take minutes to make by request. Runs in `council shell`."""

import json
from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from decisions import polls
from decisions.models import Comment, Decision, Notification, Score
from discussions.models import Discussion
from tests.benchmarks import team_stock
from tests.benchmarks.features.inputs import Inputs
from tests.benchmarks.stock import _insert, stock
from tests.decisions.stored import OPTIONS, advised


def call(function, seed, *arguments):
    with transaction.atomic():
        owner = User.objects.get(username="owner")
        print(json.dumps(globals()[function](Inputs(seed), owner, *arguments)))


def history(inputs, owner, total):
    """Brings the decided discussions up to the total, each with a notification."""
    dice, count = inputs.dice, total - Notification.objects.filter(kind="review").count()
    ids = stock(count, owner, seed=dice.getrandbits(32), words_per_turn=40) if count > 0 else []
    new = Discussion.objects.in_bulk(ids).values()
    made = Decision.objects.bulk_create(
        team_stock._decision(each, number, dice) for number, each in enumerate(new)
    )
    if scores := [row for d in made if d.reviewed_at for row in team_stock._scores(d, dice)]:
        _insert(Score(), scores)
    Notification.objects.bulk_create(
        Notification(user=owner, kind="review", discussion=d.discussion, review_on=d.review_on)
        for d in made
    )


def undecided(inputs, owner, count):
    yesterday = timezone.now() - timedelta(days=1)
    return [advised(owner, topic=inputs.prose(2), created_at=yesterday).pk for _ in range(count)]


def with_mail(inputs, owner, names):
    User.objects.bulk_create(User(username=name, email=f"{name}@example.com") for name in names)


def polled(inputs, owner, people, comments):
    """Returns a discussion on which that many have given a view and commented, and their names."""
    [pk], dice = undecided(inputs, owner, 1), inputs.dice
    discussion, names = Discussion.objects.get(pk=pk), [f"person{n}" for n in range(people)]
    User.objects.bulk_create((User(username=name) for name in names), ignore_conflicts=True)
    team = list(User.objects.filter(username__in=names))
    polls.invite(discussion, team)
    for person in team:
        view = dice.choice(OPTIONS), dice.randint(50, 95), inputs.prose(2)
        polls.give_view(discussion, person, *view)
    parents = [None]
    for _ in range(2):
        parents = Comment.objects.bulk_create(
            Comment(
                discussion=discussion,
                author=dice.choice(team),
                parent=dice.choice(parents),
                text=inputs.prose(3),
            )
            for _ in range(comments // 2)
        )
    return pk, names
