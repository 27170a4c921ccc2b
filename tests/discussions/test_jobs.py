"""The job engine, in real server processes."""

import http.client
import json
import resource
import sqlite3
import time
from contextlib import closing
from functools import partial
from urllib.parse import urlencode

import httpx
import pytest
from django.core.management import CommandError, call_command
from websockets.sync.client import connect

from billing.ledger import DEACTIVATED
from discussions.engine import leases
from tests.loopback import Answer
from tests.scale.servers import eventually
from tests.site import Site

TOKEN = "a" * 32
DEBATE = {"topic": "Move?", "mode": "debate", "rounds": 1, "councilors": ["critic", "creative"]}


class Visitor:
    def __init__(self, site, session):
        self.site, self.cookie = site, f"council_session={session}; csrftoken={TOKEN}"

    def post(self, path, **form):
        headers = {
            "Cookie": self.cookie,
            "X-CSRFToken": TOKEN,
            "Content-Type": "application/x-www-form-urlencoded",
        }
        with closing(http.client.HTTPConnection("127.0.0.1", self.site.port)) as connection:
            connection.request("POST", path, urlencode(form, doseq=True), headers)
            return connection.getresponse().headers["Location"]

    def wait_to_see(self, path, words):
        address = f"ws://127.0.0.1:{self.site.port}{path}live/"
        headers = {"Cookie": self.cookie}
        with connect(address, origin=self.site.url, additional_headers=headers, proxy=None) as page:
            page.send(json.dumps({"has": {}}))
            while words not in page.recv(timeout=60):
                pass


def query(home, sql, *values):
    with closing(sqlite3.connect(home / "council.sqlite3", timeout=20)) as database, database:
        return database.execute(sql, values).fetchall()


def statuses(home, table="discussion"):
    rows = query(home, f"SELECT status FROM discussions_{table} ORDER BY created_at")
    return [status for (status,) in rows]


def health(site):
    response = httpx.get(f"{site.url}/healthz", timeout=30)
    return response.status_code, response.json()["status"]


def signed_in(site, name="owner"):
    return Visitor(site, site.sessions("owner", name)[name])


def pictures(loopback):
    return [call for call in loopback.calls if call.picture]


def openings(loopback):
    return [call for call in loopback.calls if "opening round" in call.prompt]


@pytest.fixture
def paused(loopback):
    answer = Answer("Words so far and the rest.", hold_after=3)
    loopback.script = lambda call: answer if "opening round" in call.prompt else None
    return loopback


def test_a_worker_needs_postgresql(settings):
    settings.COUNCIL_DATABASE_URL = ""
    with pytest.raises(CommandError, match="COUNCIL_DATABASE_URL"):
        call_command("worker")


@pytest.mark.slow
def test_sigterm_stores_a_run_and_the_next_start_finishes_it(paused, home):
    with Site(home, paused.environment("anthropic")) as site:
        owner = Visitor(site, site.sessions("owner")["owner"])
        path = owner.post("/", **DEBATE)
        owner.wait_to_see(path, " far")
        paused.wait_for(lambda: [call.answer for call in openings(paused)] == ["Words so far"] * 2)
        site.stop()
        assert site.process.returncode == 0
        with closing(sqlite3.connect(home / "council.sqlite3")) as database:
            stored = database.execute("SELECT status, text FROM discussions_turn").fetchall()
        assert stored == [("stopped", "Words so far")] * 2
        paused.release()
        site.start()
        owner.wait_to_see(path, ">Complete<")
    assert site.log == ""
    assert query(home, "SELECT recoveries FROM discussions_discussion") == [(0,)]


@pytest.mark.slow
def test_a_discussion_that_waits_for_a_place_starts_when_one_is_free(paused, home):
    with Site(home, paused.environment("anthropic")) as site:
        member = Visitor(site, site.sessions("owner", "member")["member"])
        paths = [member.post("/", **DEBATE) for _ in range(4)]
        paused.wait_for(lambda: len(openings(paused)) == 3 * 2)
        member.wait_to_see(paths[-1], "Waiting to start")
        member.post(f"{paths[0]}stop/")
        member.wait_to_see(paths[-1], " far")


@pytest.mark.slow
def test_a_commands_discussion_is_watched_and_stopped_in_the_portal(paused, home):
    with Site(home, paused.environment("anthropic")) as site:
        owner = Visitor(site, site.sessions("owner")["owner"])
        command = site.spawn("discuss", "Move?", "--mode", "debate", "--quiet")
        paused.wait_for(lambda: len(openings(paused)) == 3)
        with closing(sqlite3.connect(home / "council.sqlite3")) as database:
            [pk] = database.execute("SELECT id FROM discussions_discussion").fetchone()
        owner.wait_to_see(f"/d/{pk}/", " far")
        owner.post(f"/d/{pk}/stop/")
        owner.wait_to_see(f"/d/{pk}/", ">Stopped<")
        command.communicate(timeout=60)
    assert len(paused.calls) == 3


@pytest.mark.slow
def test_each_persons_queue_follows_their_own_limit_as_staff_change_it(paused, home):
    limit = """
from django.contrib.auth.models import User
from billing.models import Allowance
member = User.objects.get(username="member")
Allowance.objects.update_or_create(user=member, defaults={{"max_running": {}}})
"""
    with Site(home, paused.environment("anthropic")) as site:
        member, other = signed_in(site, "member"), signed_in(site, "other")
        site.shell(limit.format(1))
        for visitor in (member, member, member, member, other):
            visitor.post("/", **DEBATE)
        eventually(lambda: statuses(home) == ["running", *["queued"] * 3, "running"])
        site.shell(limit.format(2))
        eventually(lambda: statuses(home).count("running") == 3)
        time.sleep(2)
        assert statuses(home).count("running") == 3
        query(home, "UPDATE auth_user SET is_active = 0 WHERE username = 'member'")
        eventually(lambda: statuses(home) == ["stopped"] * 4 + ["running"])
    reasons = "SELECT DISTINCT stop_reason FROM discussions_discussion WHERE status = 'stopped'"
    assert query(home, reasons) == [(DEACTIVATED,)]
    assert site.log == ""


@pytest.mark.slow
def test_a_persons_commands_count_towards_their_limit(paused, home):
    with Site(home, paused.environment("anthropic")) as site:
        member = signed_in(site, "member")
        command = site.spawn("discuss", "Move?", "--mode", "debate", "--quiet", "--user", "member")
        paused.wait_for(lambda: len(openings(paused)) == 3)
        for _ in range(3):
            member.post("/", **DEBATE)
        paused.wait_for(lambda: len(openings(paused)) == 3 + 2 * 2)
        time.sleep(2)
        assert statuses(home).count("queued") == 1
        command.terminate()
        command.communicate(timeout=60)
        eventually(lambda: statuses(home) == ["interrupted"] + ["running"] * 3)


@pytest.mark.slow
def test_a_discussion_that_kills_its_server_fails_and_its_neighbour_does_not(loopback, home):
    def script(call):
        if "Poison?" in call.prompt and armed:
            site.process.kill()
        return Answer(delay=1 if armed else 60)

    loopback.script, armed = script, False
    with Site(home, loopback.environment("anthropic")) as site:
        owner = signed_in(site)
        owner.post("/", **DEBATE | {"topic": "Poison?"})
        owner.post("/", **DEBATE)
        eventually(lambda: statuses(home) == ["running"] * 2)
        for _ in range(leases.MOST_RECOVERIES + 1):
            if armed:
                site.process.wait(timeout=90)
            site.kill()
            armed = True
            site.start()
        eventually(lambda: statuses(home) == ["failed", "complete"])
    reasons = query(home, "SELECT stop_reason FROM discussions_discussion ORDER BY created_at")
    assert reasons == [(leases.KEEPS_DYING,), ("",)]


def delete(file):
    file.unlink()


def overwrite(file):
    file.write_bytes(b"not a database" * 10_000)


def damage_all_but_the_first_page(file):
    with file.open("r+b") as opened:
        opened.seek(4096)
        opened.write(b"\xff" * (file.stat().st_size - 4096))


@pytest.mark.slow
def test_a_lost_or_damaged_job_store_is_rebuilt_with_nothing_lost_or_run_twice(paused, home):
    harms = (delete, overwrite, damage_all_but_the_first_page)
    with Site(home, paused.environment("anthropic")) as site:
        owner, member = signed_in(site), signed_in(site, "member")
        for _ in range(4):
            member.post("/", **DEBATE)
        for started, harm in enumerate(harms, 4):
            harm(home / "jobs.sqlite3")
            owner.post("/", **DEBATE)
            eventually(lambda n=started: statuses(home).count("running") == n)
        paused.release()
        eventually(lambda: statuses(home) == ["complete"] * 7)
        assert health(site) == (200, "ok")
    assert len(openings(paused)) == 7 * 2
    assert b"Move?" not in (home / "jobs.sqlite3").read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("harm", [overwrite, damage_all_but_the_first_page])
def test_a_server_starts_on_a_damaged_job_store(paused, home, harm):
    with Site(home, paused.environment("anthropic")) as site:
        signed_in(site).post("/", **DEBATE)
        site.kill()
        harm(home / "jobs.sqlite3")
        paused.release()
        site.start()
        eventually(lambda: statuses(home) == ["complete"])


@pytest.mark.slow
def test_healthz_fails_while_there_can_be_no_job_store_and_then_recovers(loopback, home):
    store = home / "jobs.sqlite3"
    with Site(home, loopback.environment("anthropic")) as site:
        owner = signed_in(site)
        store.unlink()
        store.mkdir()
        eventually(lambda: health(site) == (503, "job store unusable"))
        owner.post("/", **DEBATE)
        time.sleep(3)
        assert (health(site)[0], statuses(home)) == (503, ["queued"])
        store.rmdir()
        eventually(lambda: statuses(home) == ["complete"])
        assert health(site) == (200, "ok")


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="Only Linux limits another process")
def test_a_server_that_cannot_write_for_some_seconds_loses_no_finished_turn(paused, home):
    with Site(home, paused.environment("anthropic")) as site:
        owner = signed_in(site)
        owner.post("/", **DEBATE)
        paused.wait_for(lambda: [call.answer for call in openings(paused)] == ["Words so far"] * 2)
        limit = partial(resource.prlimit, site.process.pid, resource.RLIMIT_FSIZE)
        before = limit((0, limit()[1]))
        paused.release()
        time.sleep(12)
        assert "complete" not in statuses(home)
        limit(before)
        owner.post("/", **DEBATE | {"topic": "Stay?"})
        eventually(lambda: statuses(home) == ["complete"] * 2)
        eventually(lambda: health(site) == (200, "ok"))
    assert len(openings(paused)) == 2 * 2


@pytest.fixture
def painting(loopback, home):
    """A server whose one discussion has ended, and whose picture is under way."""
    loopback.script = lambda call: Answer(hold=True) if call.picture else None
    with Site(home, loopback.environment("anthropic", "openai")) as site:
        owner = signed_in(site)
        path = owner.post("/", **DEBATE)
        eventually(lambda: statuses(home) == ["complete"])
        owner.post(f"{path}infographics/")
        loopback.wait_for(lambda: pictures(loopback))
        yield site


@pytest.mark.slow
def test_a_drawing_survives_a_kill_a_restart_and_a_lost_job_store(painting, loopback, home):
    for attempts, end in enumerate((painting.kill, painting.stop), 2):
        end()
        painting.start()
        eventually(lambda n=attempts: len(pictures(loopback)) == n)
    (home / "jobs.sqlite3").unlink()
    eventually((home / "jobs.sqlite3").exists)
    time.sleep(3)
    loopback.release()
    eventually(lambda: statuses(home, "infographic") == ["complete"])
    assert len(pictures(loopback)) == 3


@pytest.mark.slow
def test_a_drawing_is_given_up_after_three_kills(painting, loopback, home):
    for attempts in (1, 2, 3):
        eventually(lambda n=attempts: len(pictures(loopback)) == n)
        painting.kill()
        painting.start()
    eventually(lambda: statuses(home, "infographic") == ["failed"])
    assert len(pictures(loopback)) == 3


@pytest.mark.slow
def test_a_picture_wanted_just_before_a_kill_is_still_ordered(painting, loopback, home):
    painting.kill()
    query(home, "DELETE FROM discussions_infographic")
    query(home, "UPDATE discussions_discussion SET wants_infographic = 1")
    loopback.release()
    painting.start()
    eventually(lambda: statuses(home, "infographic") == ["complete"])


@pytest.mark.slow
def test_a_chore_of_an_earlier_release_is_forgotten(loopback, home):
    with Site(home, loopback.environment("anthropic")) as site:
        site.stop()
        with closing(sqlite3.connect(home / "jobs.sqlite3")) as database:
            with database:
                database.execute("UPDATE workflow_schedules SET schedule_name = 'old_' || rowid")
            site.start()
            names = database.execute("SELECT schedule_name FROM workflow_schedules").fetchall()
    assert ("index_for_search",) in names
    assert ("old_1",) not in names


@pytest.mark.slow
def test_chores_run_by_their_schedule(loopback, home):
    def jobs():
        with closing(sqlite3.connect(home / "jobs.sqlite3", timeout=20)) as database:
            return database.execute(
                "SELECT 1 FROM workflow_status WHERE name = 'discuss'"
            ).fetchall()

    with Site(home, loopback.environment("anthropic")) as site:
        signed_in(site).post("/", **DEBATE)
        eventually(lambda: statuses(home) == ["complete"])
        eventually(lambda: not jobs(), timeout=90)
        eventually(lambda: not query(home, "SELECT * FROM discussions_search_due"))
    assert site.log == ""
