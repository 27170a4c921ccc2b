"""`/metrics`, for Prometheus. Any server answers for all, but for its own event loop's lag.

A label's values come only from the lists here, and never from a name that someone typed.
"""

import secrets
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import product
from typing import Any, get_args

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError
from django.db.models import DurationField, F, Max, QuerySet
from django.db.models.functions import Now
from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector

from billing import tally
from councillib.providers.contract import ErrorKind
from councilsite.accounts.tokens import bearer_of
from decisions.models import Delivery
from discussions.engine.jobs.health import health
from discussions.models import Discussion, Status
from settings_app.models import BUILT_IN_BACKENDS

# Each label's values. The last stands for any that is not listed.
LABELS: dict[str, Sequence[str]] = {
    "backend": (*BUILT_IN_BACKENDS, "connection"),
    "kind": (*get_args(ErrorKind), tally.LOST, "other"),
    "key": ("site", "own"),
    "direction": ("input", "output"),
}


@login_not_required
@never_cache
@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    if not settings.COUNCIL_METRICS_TOKEN:
        raise Http404
    sent, expected = bearer_of(request), settings.COUNCIL_METRICS_TOKEN
    if not secrets.compare_digest(sent.encode(), expected.encode()):
        text = "Send COUNCIL_METRICS_TOKEN as a bearer token.\n"
        return HttpResponse(text, "text/plain", 401, headers={"WWW-Authenticate": "Bearer"})
    encode, content_type = choose_encoder(request.headers.get("Accept", ""))
    try:
        return HttpResponse(encode(SiteCollector()), content_type)
    except DatabaseError:
        return HttpResponse("The database cannot be read.\n", "text/plain", 503)


class SiteCollector(Collector):
    def collect(self) -> Iterator[Metric]:
        yield from _calls()
        yield from _queue()
        text = "The longest delay of this process's event loop, in the last minute."
        yield _gauge("event_loop_lag_seconds", text, health.loop_lag)


def _calls() -> Iterator[Metric]:
    totals = tally.totals()

    def counter(
        name: str,
        text: str,
        measures: Sequence[str],
        *labels: str,
        failed: bool = False,
        per: int = 1,
    ) -> Metric:
        sums: Counter[tuple[str, ...]] = Counter()
        for key, amount in totals.items():
            if key.measure in measures and (key.failure or not failed):
                sums[tuple(_labels(key)[label] for label in labels)] += amount
        family = CounterMetricFamily(f"council_{name}", text, labels=labels)
        # Zeros too, or Prometheus would miss each series' first increase.
        for values in product(*(LABELS[label] for label in labels)):
            family.add_metric(values, sums[values] / per)
        return family

    yield counter("calls", "Attempts at a model that have ended.", ["calls"], "backend")
    yield counter(
        "call_failures", "Attempts that failed.", ["calls"], "backend", "kind", failed=True
    )
    yield counter("tokens", "Tokens billed.", LABELS["direction"], "backend", "direction")
    yield counter(
        "spent_dollars", "Cost at known prices.", ["nanodollars"], "backend", "key", per=tally.NANO
    )
    yield counter("unpriced_calls", "Attempts whose price is unknown.", ["unpriced"], "backend")
    yield _gauge("calls_reserved", "Attempts under way, or lately cut off.", tally.reserved())


def _labels(key: tally.Key) -> dict[str, str]:
    given = {
        "backend": key.backend,
        "kind": key.failure,
        "key": "site" if key.on_site_key else "own",
        "direction": key.measure,
    }
    return {
        name: each if each in LABELS[name] else LABELS[name][-1] for name, each in given.items()
    }


def _queue() -> Iterator[Metric]:
    # A command's run that was killed stays as it was until someone lists it.
    served = Discussion.objects.filter(on_server=True)
    queued, running = served.filter(status=Status.QUEUED), served.filter(status=Status.RUNNING)
    due = Delivery.objects.filter(due_at__lte=Now())
    yield _gauge("discussions_queued", "Discussions that wait to start.", queued.count())
    yield _gauge("discussions_running", "Discussions that servers are running.", running.count())
    yield _gauge(
        "queue_lag_seconds", "How long the oldest queued one has waited.", _age(queued, "queued_at")
    )
    yield _gauge(
        "heartbeat_lag_seconds",
        "The longest silence of a process that runs one. It is taken over at 10.",
        _age(running, "heartbeat_at"),
    )
    yield _gauge("deliveries_due", "E-mails and webhook requests that wait.", due.count())
    yield _gauge("delivery_lag_seconds", "How long the oldest has waited.", _age(due, "due_at"))


def _age(rows: QuerySet[Any], field: str) -> float:
    """Returns the oldest row's, by the database's clock."""
    age = rows.aggregate(age=Max(Now() - F(field), output_field=DurationField()))["age"]
    return max(age or timedelta(), timedelta()).total_seconds()


def _gauge(name: str, text: str, value: float) -> Metric:
    return GaugeMetricFamily(f"council_{name}", text, value)
