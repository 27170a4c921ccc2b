import asyncio
import time
from datetime import timedelta
from decimal import Decimal

import pytest
from django.db.models import F
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from billing.models import Charge, Tally
from councillib.errors import CouncilError
from councilsite.environment import metrics_token
from discussions import services
from discussions.engine.jobs import health
from discussions.live.background import beside
from tests.discussions.exports.samples import stored

TOKEN = "a-made-up-metrics-token"
CALLS = "council_calls_total", "anthropic"
SPENT = "council_spent_dollars_total", "anthropic", "site"


@pytest.fixture
def scrape(client, settings, db):
    settings.COUNCIL_METRICS_TOKEN = TOKEN

    def scrape():
        text = client.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"}).text
        samples = (s for family in text_string_to_metric_families(text) for s in family.samples)
        return {(each.name, *each.labels.values()): each.value for each in samples}

    return scrape


def charge(minutes_ago=0, **fields):
    usual = {"backend": "anthropic", "model": "m", "on_site_key": True, "cost": Decimal("0.1")}
    at = timezone.now() - timedelta(minutes=minutes_ago)
    return Charge.objects.create(
        at=at, input_tokens=10, output_tokens=3, counted=0, **usual | fields
    )


def counters(samples):
    return {key: value for key, value in samples.items() if key[0].endswith("_total") and value}


def test_there_is_no_page_without_a_token(client, db):
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 404


@pytest.mark.parametrize("header", ["", "Bearer", f"Bearer {TOKEN}x", f"Basic {TOKEN}", "Bearer é"])
def test_only_the_token_opens_it(client, scrape, owner, header):
    client.force_login(owner)
    assert client.get("/metrics", headers={"Authorization": header}).status_code == 401


def test_a_weak_token_is_refused():
    with pytest.raises(CouncilError, match="at least 16"):
        metrics_token("secret")


def test_ended_calls_are_counted_and_nothing_else(scrape):
    charge()
    charge(cost=None, on_site_key=False, failure="cut")
    charge(state="reserved")
    charge(state="free")
    samples = scrape()
    assert counters(samples) == {
        CALLS: 2,
        SPENT: 0.1,
        ("council_call_failures_total", "anthropic", "cut"): 1,
        ("council_tokens_total", "anthropic", "input"): 20,
        ("council_tokens_total", "anthropic", "output"): 6,
        ("council_unpriced_calls_total", "anthropic"): 1,
    }
    assert samples["council_calls_reserved",] == 1


def test_nobodys_text_makes_a_series(scrape):
    before = scrape()
    charge(backend="acme-merger", model="quentin", failure="Quentin")
    after = scrape()
    assert after.keys() == before.keys()
    assert after["council_call_failures_total", "connection", "other"] == 1


def test_adding_up_old_rows_changes_no_total_and_they_are_not_read_again(scrape):
    for cost in ("0.1", "0.2", "0.000000001"):
        last = charge(cost=Decimal(cost))
    before = scrape()
    Charge.objects.update(at=F("at") - timedelta(hours=1))
    assert scrape() == before
    assert Tally.objects.get().through == last.pk
    Charge.objects.update(cost=5)
    assert scrape()[SPENT] == 0.300000001


def test_a_slow_call_counts_when_it_ends_at_its_real_cost(scrape):
    slow = charge(60, state="reserved", cost=9)
    charge(50)
    assert scrape()[SPENT] == 0.1
    Charge.objects.filter(pk=slow.pk).update(state="settled", cost=Decimal("0.2"))
    assert (scrape()[CALLS], scrape()[SPENT]) == (2, 0.3)


def test_a_row_that_commits_after_a_later_one_is_counted(scrape):
    charge(60, pk=1)
    charge(pk=3)
    scrape()
    charge(pk=2)
    assert scrape()[CALLS] == 3


def test_a_call_that_a_crash_cut_off_counts_once(scrape):
    charge(7 * 60, state="reserved")
    assert scrape()["council_call_failures_total", "anthropic", "lost"] == 1
    Charge.objects.update(state="settled", cost=0)
    assert (scrape()[CALLS], scrape()[SPENT]) == (1, 0.1)


def test_no_counter_falls_when_a_discussion_and_its_owner_go(scrape, member):
    charge(owner=member, discussion_id=(discussion := stored(member)).pk)
    before = counters(scrape())
    services.delete(discussion)
    member.delete()
    assert counters(scrape()) == before


def test_the_queue_and_its_lag(scrape, member):
    long_ago = timezone.now() - timedelta(hours=2, minutes=30)
    stored(member, status="queued", on_server=True, queued_at=long_ago)
    stored(member, status="queued", on_server=True)
    stored(member, status="running", on_server=True, heartbeat_at=long_ago + timedelta(hours=1))
    stored(member, status="running", on_server=False, heartbeat_at=long_ago)
    samples = scrape()
    assert samples["council_discussions_queued",] == 2
    assert samples["council_discussions_running",] == 1
    assert samples["council_queue_lag_seconds",] // 3600 == 2
    assert samples["council_heartbeat_lag_seconds",] // 3600 == 1
    assert samples["council_delivery_lag_seconds",] == 0


def test_a_stall_of_the_event_loop_shows_after_it_has_passed(scrape, monkeypatch):
    monkeypatch.setattr(health, "PROBE_SECONDS", 0.001)
    monkeypatch.setattr(health.health, "loop_lag", 0)

    async def stall():
        async with beside(health.health.watch_loop()):
            await asyncio.sleep(0)
            time.sleep(0.06)  # noqa: ASYNC251
            for _ in range(5):
                await asyncio.sleep(0.002)

    asyncio.run(stall())
    assert scrape()["council_event_loop_lag_seconds",] > 0.05
