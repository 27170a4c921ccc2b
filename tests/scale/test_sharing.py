"""Several healthy processes act as one site."""

import asyncio
import resource
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from decimal import Decimal

import pytest

from tests.loopback import Answer
from tests.scale.cluster import TURNS
from tests.scale.servers import eventually
from tests.scale.watching import browser, shown, watch

pytestmark = pytest.mark.slow

ALLOW = """
INSERT INTO billing_allowance (monthly_budget, max_running, unknown_price) VALUES (%s, %s, 10)
"""


def test_processes_share_the_work_and_nothing_is_done_twice(cluster):
    cluster.hold_second_rounds()
    server, *_ = cluster.start("serve", "worker-first", "worker-second")
    cluster.propose(40)
    cluster.held(3 * 40)
    cluster.finish()
    assert len(cluster.callers()) == TURNS * 40
    assert set(cluster.callers()) == {"serve", "worker-first", "worker-second"}
    assert cluster.api(server).get("/discussions?q=plain").json()["count"] == 40
    assert server.log == ""


def test_viewers_on_two_servers_follow_and_stop_a_workers_run(cluster):
    cluster.hold_second_rounds()
    cluster.start("worker")
    (debate,) = cluster.propose()
    cluster.held(3)
    servers = cluster.start("serve-first", "serve-second")
    # What they now show of the running turns can only have come through Redis.
    cluster.query("UPDATE discussions_turn SET text = '' WHERE status = 'running'")

    async def watch_both():
        async with browser(cluster.sessions["owner"]) as client:
            sockets = [await watch(client, server.url, debate) for server in servers]
            for socket in sockets:
                await shown(socket, '"tail":"This is answer number')
            assert cluster.api(servers[0]).post(f"/discussions/{debate}/stop").status_code == 202
            await shown(sockets[1], "Resume")

    asyncio.run(watch_both())
    assert (cluster.statuses(), set(cluster.callers())) == (["stopped"], {"worker"})


def start_at_once(cluster, count):
    *servers, _ = cluster.start("serve-first", "serve-second", "worker")
    apis = [cluster.api(server, "member") for server in servers]

    def start(number):
        question = {"topic": f"Question {number}?", "mode": "debate"}
        return apis[number % 2].post("/discussions", json=question).status_code

    with ThreadPoolExecutor(count) as threads:
        assert set(threads.map(start, range(count))) == {201}
    return servers[0]


def test_the_running_limit_holds_across_processes(cluster):
    cluster.query(ALLOW, 100, 2)
    cluster.loopback.script = lambda call: Answer(delay=0.1)
    server = start_at_once(cluster, 12)
    seen = []
    eventually(lambda: seen.append(cluster.statuses()) or set(seen[-1]) == {"complete"}, 120)
    assert max(statuses.count("running") for statuses in seen) == 2
    assert (server.log, "deadlock" in cluster.postgres.log) == ("", False)


def test_a_budget_holds_across_processes(cluster):
    cluster.query(ALLOW, 1, None)
    cluster.loopback.script = lambda call: Answer(chunks=["word " * 4_000], delay=0.2)
    server = start_at_once(cluster, 12)
    eventually(lambda: set(cluster.statuses()) <= {"stopped", "complete"}, 120)
    ((spent,),) = cluster.query("SELECT sum(counted) FROM billing_charge")
    assert Decimal("0.5") < spent <= 1
    assert len(set(cluster.callers())) > 1
    assert (server.log, "deadlock" in cluster.postgres.log) == ("", False)


def test_a_crowd_many_times_the_pool_is_served(cluster):
    cluster.hold_second_rounds()
    # It inherits a limit on open files that is far too low for the crowd.
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (128, limits[1]))
    try:
        (server,) = cluster.start("serve")
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    (debate,) = cluster.propose()
    cluster.held(3)
    token = {"Authorization": f"Bearer {cluster.tokens['owner']}"}
    events = f"{server.url}/api/v1/discussions/{debate}/events"

    async def visit(client, patience):
        with suppress(TimeoutError):
            async with asyncio.timeout(patience), client.get(f"{server.url}/d/{debate}/") as page:
                return page.status

    async def crowd():
        async with browser(cluster.sessions["owner"]) as client:
            sockets = await asyncio.gather(*(watch(client, server.url, debate) for _ in range(200)))
            streams = await asyncio.gather(*(client.get(events, headers=token) for _ in range(60)))
            # Visitors who give up must not take a connection with them.
            for _ in range(3):
                await asyncio.gather(*(visit(client, n / 100) for n in range(1, 31)))
            assert set(await asyncio.gather(*(visit(client, None) for _ in range(100)))) == {200}
            cluster.loopback.release()
            await asyncio.gather(*(shown(socket, "number 6, given") for socket in sockets))
            for stream in streams:
                assert "event: end" in await stream.text()

    asyncio.run(crowd())
    cluster.finish()
    assert "PoolTimeout" not in server.log
