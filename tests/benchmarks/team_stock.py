"""Fills a home with decisions and one large poll. Runs in `council shell`."""

import json
from datetime import timedelta
from random import Random

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from councilsite.accounts.tokens import create_token
from decisions import comments, polls, records
from decisions.models import Decision, Notification, Score
from discussions.models import Access, Discussion
from tests.benchmarks.stock import OCCASIONAL, RARE, _insert, stock
from tests.decisions.stored import OPTIONS, advised

COUNCILORS = [f"Councilor {number}" for number in range(30)]
MODELS = [f"backend/model-{number}" for number in range(6)]
REASON = "Our costs rose by a fifth, and the customers whom we asked said that they would stay."


def fill(count, people):
    """Prints the id of the discussion with the poll, and a token of the owner's."""
    owner, random = User.objects.get(username="owner"), Random(0)
    stock(count, owner, words_per_turn=20)
    with transaction.atomic():
        Discussion.objects.filter(mode="debate").update(site_access=Access.READ)
        decisions = Decision.objects.bulk_create(
            _decision(each, number, random) for number, each in enumerate(Discussion.objects.all())
        )
        scores = [row for each in decisions if each.reviewed_at for row in _scores(each, random)]
        _insert(Score(), scores)
        Notification.objects.bulk_create(
            Notification(user=owner, kind="review", discussion_id=pk, review_on=day)
            for pk, day in Decision.objects.due().values_list("discussion", "review_on")
        )
        polled = _polled(owner, people, random)
    print(json.dumps([polled.pk, create_token(owner, "bench")]))


def _decision(discussion, number, random):
    """Nine in ten have an outcome, and most of the rest are due."""
    decision = Decision(
        discussion=discussion,
        version=1,
        created_at=discussion.created_at,
        recorded_by_id=discussion.owner_id,
        option=random.choice(OPTIONS),
        reason=REASON + f" {OCCASIONAL}" * (number % 100 == 0) + f" {RARE}" * (number == 0),
        expected=discussion.title,
        likelihood=70,
        review_on=(discussion.created_at + timedelta(days=60)).date(),
    )
    if number % 10:
        decision.reviewed_at, decision.right_option = timezone.now(), random.choice(OPTIONS)
        decision.outcome = discussion.topic
    decision.words = records.words_of(discussion, decision)
    return decision


def _scores(decision, random):
    """Four councilors, two models, the council, the team, the decision and the owner."""
    kind = Score.Kind
    scored = [(each, "") for each in (kind.COUNCIL, kind.TEAM, kind.DECISION, kind.PERSON)]
    scored += [(kind.COUNCILOR, name) for name in random.sample(COUNCILORS, 4)]
    scored += [(kind.MODEL, name) for name in random.sample(MODELS, 2)]
    for each, name in scored:
        hit = int(random.random() < 0.6)
        yield {
            "decision_id": decision.pk,
            "kind": each.value,
            "name": name,
            "user_id": decision.recorded_by_id if each == kind.PERSON else None,
            "hit": hit,
            "brier": None if each == kind.DECISION else (random.uniform(0.5, 0.9) - hit) ** 2,
        }


def _polled(owner, count, random):
    """Everyone has answered but `member`, who is still blind."""
    discussion = advised(owner)
    people = User.objects.bulk_create(User(username=f"person{n}") for n in range(count - 1))
    polls.invite(discussion, [*people, User.objects.get(username="member")])
    for person in people:
        polls.give_view(discussion, person, random.choice(OPTIONS), random.randint(50, 95), REASON)
    for person in people[:30]:
        comments.post(discussion, person, REASON)
    for option in OPTIONS:
        records.record(discussion, owner, option=option, reason=REASON)
    return discussion
