"""A process, Redis or PostgreSQL fails in the middle of a debate's second round."""

import asyncio
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import psycopg
import pytest
import redis

from tests.loopback import Answer
from tests.scale.cluster import TURNS
from tests.scale.servers import eventually
from tests.scale.watching import browser, shown, watch

pytestmark = pytest.mark.slow

TAKEOVER_SECONDS = 20
ROWS = [f"SELECT * FROM discussions_{name} ORDER BY id" for name in ("discussion", "turn")]


def first_process_in_round_two(cluster, debates, command="worker"):
    cluster.hold_second_rounds()
    (first,) = cluster.start(f"{command}-first")
    ids = cluster.propose(debates)
    cluster.held(3 * debates)
    return first, ids


def assert_taken_over(cluster, debates):
    before, began = cluster.finished_turns(), time.monotonic()
    eventually(lambda: cluster.callers().count("worker-second") >= 3 * debates, TAKEOVER_SECONDS)
    print(f"taken over in {time.monotonic() - began:.1f} s")
    return before


def assert_only_round_two_was_repeated(cluster, before, debates):
    cluster.finish()
    assert (len(before), before <= cluster.finished_turns()) == (3 * debates, True)
    callers = [name.partition("-")[2] for name in cluster.callers()]
    assert callers == ["first"] * TURNS * debates + ["second"] * 3 * debates


def test_a_killed_workers_discussions_move_to_another(cluster):
    first, _ = first_process_in_round_two(cluster, 5)
    cluster.start("worker-second")
    first.kill()
    assert_only_round_two_was_repeated(cluster, assert_taken_over(cluster, 5), 5)


@pytest.mark.parametrize("command", ["serve", "worker"])
def test_sigterm_hands_discussions_over_with_what_they_have_spent(cluster, command):
    first, _ = first_process_in_round_two(cluster, 5, command)
    first.stop()
    assert (first.process.returncode, cluster.statuses()) == (0, ["queued"] * 5)
    unfinished = cluster.query("SELECT text FROM discussions_turn WHERE status = 'stopped'")
    assert [text.strip() for (text,) in unfinished] == ["This is answer number"] * 15
    assert cluster.query("SELECT count(*) FROM billing_charge") == [(TURNS * 5,)]
    before = cluster.finished_turns()
    cluster.start("worker-second")
    assert_only_round_two_was_repeated(cluster, before, 5)
    assert first.log == ""


def freeze(cluster, worker):
    worker.process.send_signal(signal.SIGSTOP)


def freeze_holding_the_locks(cluster, worker):
    """It is frozen as it waits to renew its leases, and is then handed the rows."""

    def is_in(state):
        sessions = "SELECT 1 FROM pg_stat_activity WHERE application_name = 'worker-first'"
        return cluster.query(f"{sessions} AND {state}")

    with psycopg.connect(cluster.postgres.url(cluster.database)) as blocker:
        blocker.execute("LOCK TABLE discussions_discussion IN EXCLUSIVE MODE")
        eventually(lambda: is_in("wait_event_type = 'Lock'"))
        freeze(cluster, worker)
    eventually(lambda: is_in("state = 'idle in transaction' AND backend_xid IS NOT NULL"))


@pytest.mark.parametrize("stop", [freeze, freeze_holding_the_locks])
def test_a_frozen_worker_is_replaced_and_writes_nothing_when_it_wakes(cluster, stop):
    first, _ = first_process_in_round_two(cluster, 2)
    cluster.start("worker-second")
    stop(cluster, first)
    assert_only_round_two_was_repeated(cluster, assert_taken_over(cluster, 2), 2)
    rows = [cluster.query(table) for table in ROWS]
    # Its own answers have ended too, and wait in its sockets.
    first.process.send_signal(signal.SIGCONT)
    time.sleep(3)
    first.stop()
    assert [cluster.query(table) for table in ROWS] == rows
    assert len(cluster.loopback.calls) == 2 * (TURNS + 3)


def test_without_redis_pages_follow_the_database_and_it_is_used_again_later(cluster):
    _, (debate,) = first_process_in_round_two(cluster, 1)
    (server,) = cluster.start("serve")

    async def watch_through_the_outage():
        async with browser(cluster.sessions["owner"]) as client:
            socket = await watch(client, server.url, debate)
            await shown(socket, "answer number 3,")
            cluster.redis.stop()
            cluster.loopback.release()
            await shown(socket, *(f"number {n}, given in a few plain words." for n in (4, 5, 6)))

    asyncio.run(watch_through_the_outage())
    cluster.finish()
    assert len(cluster.loopback.calls) == TURNS
    cluster.redis.start()
    with redis.Redis(port=cluster.redis.port, host="127.0.0.1") as client:
        (group,) = eventually(lambda: client.pubsub_channels("*group*live"))
        eventually(lambda: client.pubsub_numsub(group) == [(group, 2)])


def test_a_restart_of_postgresql_is_survived(cluster):
    cluster.hold_second_rounds()
    server, _ = cluster.start("serve", "worker")
    cluster.propose(3)
    cluster.held(9)
    api, before = cluster.api(server), cluster.finished_turns()
    # This fills the pool with connections that are about to die.
    with ThreadPoolExecutor(40) as threads:
        list(threads.map(api.get, ["/discussions"] * 200))
    cluster.postgres.stop()
    try:
        cluster.loopback.release()
        eventually(lambda: all(call.ended for call in cluster.loopback.calls))
        time.sleep(2)
    finally:
        cluster.postgres.start()
    eventually(lambda: httpx.get(f"{server.url}/healthz", timeout=30).status_code == 200, 10)
    assert api.post("/discussions", json={"topic": "Again?", "rounds": 1}).status_code == 201
    eventually(lambda: cluster.statuses() == ["complete"] * 4)
    assert before <= cluster.finished_turns()
    assert cluster.query("SELECT DISTINCT status FROM discussions_turn") == [("complete",)]


def test_a_killed_workers_drawing_moves_to_another(cluster):
    loopback = cluster.loopback
    loopback.script = lambda call: Answer(hold=True) if call.picture else None
    cluster.backends += ["openai"]
    (first,) = cluster.start("worker-first")
    cluster.propose(summary=True, infographic=True)
    eventually(lambda: any(call.picture for call in loopback.calls))
    cluster.start("worker-second")
    first.kill()
    loopback.release()
    drawn = "SELECT status FROM discussions_infographic"
    eventually(lambda: cluster.query(drawn) == [("complete",)], TAKEOVER_SECONDS)
    assert sum(call.picture for call in loopback.calls) == 2


def test_a_dropped_job_schema_is_made_again(cluster):
    (server,) = cluster.start("serve")
    cluster.query("DROP SCHEMA dbos CASCADE")
    cluster.propose()
    cluster.finish()
    assert httpx.get(f"{server.url}/healthz", timeout=30).status_code == 200
