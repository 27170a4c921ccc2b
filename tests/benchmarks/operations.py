"""Moving 10,000 discussions to PostgreSQL; then a million ledger rows and audit entries in each.

`python -m tests.benchmarks.operations 100` runs it with that many discussions.
"""

import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.benchmarks.harness import report
from tests.benchmarks.pages import TARGET, group, serving, timed
from tests.scale.servers import Postgres
from tests.site import Site

TOKEN = "a-made-up-metrics-token"
ROWS_A_DISCUSSION = 100
STOCK = """
from councillib.owner import site_owner
from tests.benchmarks.stock import stock
stock({}, site_owner())
"""
ROWS = "from tests.benchmarks.operations import add_rows; add_rows({})"
FILTERS = ("action=export", "person=p7", "person=nobody", "until=2020-01-01", "before=100")


def run(folder, discussions=10_000):
    old = Site(folder / "old", {"COUNCIL_METRICS_TOKEN": TOKEN})
    old.home.mkdir()
    session = old.sessions("owner")["owner"]
    old.shell(STOCK.format(discussions))
    backup = folder / "backup.tar.gz"
    command(old, "Backup", "backup", backup)
    report("  its size", backup.stat().st_size / 1e6, "MB")
    with Postgres() as postgres:
        variables = {"COUNCIL_METRICS_TOKEN": TOKEN, "COUNCIL_DATABASE_URL": postgres.url()}
        new = Site(folder / "new", variables)
        new.home.mkdir()
        command(new, f"Restore of {discussions:,} discussions into PostgreSQL", "restore", backup)
        for name, site in {"SQLite": old, "PostgreSQL": new}.items():
            print(f"  On {name}, with {discussions * ROWS_A_DISCUSSION:,} more rows in each")
            site.shell(ROWS.format(discussions * ROWS_A_DISCUSSION))
            with serving(site, session, TOKEN) as client:
                pages(client)


def command(site, what, *arguments):
    began, process, most = time.perf_counter(), site.spawn(*map(str, arguments)), 0
    while process.poll() is None:
        with suppress(psutil.Error):
            most = max(most, psutil.Process(process.pid).memory_info().rss)
        time.sleep(0.05)
    assert process.returncode == 0, process.stdout.read()
    report(what, time.perf_counter() - began)
    report("  its most memory", round(most / 1e6), "MB")


def pages(client):
    report("  The first /metrics (one run)", timed(client.get, "/metrics")[0], "ms")
    group(client, "Later ones", ["/metrics"], TARGET)
    group(client, "Audit log", [f"/settings/audit/?{query}" for query in ("", *FILTERS)], TARGET)
    group(client, "Its search, for what is not there", ["/settings/audit/?q=zeppelin"])
    report("  Its whole CSV (one run)", timed(client.get, "/settings/audit/log.csv")[0] / 1000)


def add_rows(count):
    """Adds a year of charges and of audit entries, up to now."""
    from django.db import connection, transaction
    from django.utils import timezone

    from audit.models import Action, Entry
    from billing.models import Charge
    from tests.benchmarks.stock import CALL, YEAR, _insert

    start, step, actions = timezone.now() - YEAR, YEAR / count, Action.values
    for first in range(0, count, 50_000):
        numbers = range(first, min(first + 50_000, count))
        times = {n: connection.ops.adapt_datetimefield_value(start + step * n) for n in numbers}
        entries = [
            {"at": at, "actor": f"p{n % 200}", "action": actions[n % 11], "subject": f"row {n}"}
            for n, at in times.items()
        ]
        with transaction.atomic():
            charge = Charge(**CALL, on_site_key=True, counted=CALL["cost"])
            _insert(charge, [{"at": at} for at in times.values()])
            _insert(Entry(detail="As json", via="api", address="127.0.0.1"), entries)
    if connection.vendor == "postgresql":
        connection.cursor().execute("ANALYZE")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="council-bench-") as temporary:
        run(Path(temporary), int(sys.argv[1]))
