"""The job engine, in real server processes."""

import http.client
import json
import sqlite3
from contextlib import closing
from urllib.parse import urlencode

import pytest
from django.core.management import CommandError, call_command
from websockets.sync.client import connect

from tests.loopback import Answer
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
    # Start-up deleted the first job, and the sweep sent no spare one.
    with closing(sqlite3.connect(home / "jobs.sqlite3")) as database:
        assert database.execute("SELECT count(*) FROM workflow_status").fetchone() == (1,)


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
