"""What the jobs find due in the main database, and what they do with it. DBOS takes no part."""

from datetime import timedelta
from decimal import Decimal

import pytest
from asgiref.sync import async_to_sync
from django.utils import timezone

from billing.ledger import DEACTIVATED, LimitReachedError
from billing.models import Allowance
from councillib import presence
from councillib.providers.gateway import Gateway
from discussions import infographics
from discussions.engine import leases
from discussions.engine.jobs import discuss, draw, health
from discussions.models import Discussion, Status
from tests.discussions import driving


@pytest.fixture(autouse=True)
def providers(db, loopback):
    loopback.use("anthropic", "openai")


def queued(user):
    discussion = driving.propose(user, rounds=1)
    Discussion.objects.filter(pk=discussion.pk).update(on_server=True, heartbeat_at=None)
    return discussion


def test_each_person_has_a_partition_with_their_own_limit(member, owner):
    queued(member)
    queued(owner)
    found = [(due.partition, due.limit) for due in discuss.due()]
    assert found == [(str(member.pk), 3), (str(owner.pk), None)]


def test_a_deactivated_owners_queue_stops_without_waiting_for_room(member):
    *running, waiting = (queued(member) for _ in range(4))
    for discussion in running:
        leases.acquire(discussion.pk, on_server=True)
    member.is_active = False
    member.save()
    assert discuss.due() == []
    waiting.refresh_from_db()
    assert (waiting.status, waiting.stop_reason) == (Status.STOPPED, DEACTIVATED)


def test_only_a_lapsed_lease_counts_as_a_recovery(member):
    pk = queued(member).pk
    leases.acquire(pk, on_server=True).release(Status.QUEUED)
    assert leases.attend(pk) == 0
    leases.acquire(pk, on_server=True)
    assert leases.attend(pk) == 0
    Discussion.objects.update(heartbeat_at=None)
    assert [leases.attend(pk), leases.attend(pk)] == [1, 1]


def test_a_stale_job_leaves_a_commands_discussion_alone(member):
    pk = queued(member).pk
    Discussion.objects.update(on_server=False)
    assert leases.attend(pk) is None


def test_a_picture_that_the_budget_cannot_cover_is_refused_at_once(member):
    discussion = driving.discuss(member, rounds=1)
    Allowance.objects.create(user=member, monthly_budget=Decimal("0.20"))
    with pytest.raises(LimitReachedError, match="monthly budget"):
        infographics.order(discussion)
    assert not discussion.infographics.exists()


def test_a_server_takes_on_a_commands_picture_only_once_nobody_draws_it(member):
    (picture,) = infographics.order(driving.discuss(member, rounds=1))
    assert draw.due() == []
    infographics.pending().update(created_at=timezone.now() - timedelta(minutes=1))
    assert [due.subject for due in draw.due()] == [picture.pk]

    async def is_seen_drawing():
        async with presence.holding(f"infographic-{picture.pk}"):
            return infographics.is_being_drawn(picture.pk)

    assert async_to_sync(is_seen_drawing)()


def test_any_fault_ends_a_drawing_as_failed(member, monkeypatch):
    (picture,) = infographics.order(driving.discuss(member, rounds=1))
    monkeypatch.setattr(Gateway, "draw", None)
    async_to_sync(infographics.draw)(picture.pk, Gateway())
    picture.refresh_from_db()
    assert "An internal error" in picture.error


def test_healthz_fails_on_a_full_disk(client, settings, monkeypatch):
    settings.COUNCIL_DATABASE_URL = ""
    monkeypatch.setattr(health, "LEAST_FREE_BYTES", 10**18)
    response = client.get("/healthz")
    assert (response.status_code, response.json()) == (503, {"status": "disk full"})


def test_an_engine_that_has_gone_quiet_is_unhealthy(monkeypatch):
    state = health.Health()
    state.report()
    assert state.problem() == ""
    monkeypatch.setattr(health, "SILENT_SECONDS", -1)
    assert state.problem() == "job engine stalled"
