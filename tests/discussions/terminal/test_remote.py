"""Commands with COUNCIL_SERVER set, against a real server behind a proxy that cuts.

No test here has a database, so a command that looked at one would fail.
"""

import io
import json
import os
import pty
import re
import select
import signal
import subprocess
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command

from tests.benchmarks.harness import stored
from tests.discussions.driving import TOPIC
from tests.discussions.terminal.test_scripts import DECIDE, SMALL, answering, changed_repository
from tests.loopback import Answer
from tests.proxy import Cut, Proxy
from tests.site import MANAGE, Site
from tests.tool_servers.server import Web

pytestmark = pytest.mark.slow

START, EVENTS = b"POST /api/v1/discussions HTTP", b"/events?"
MAKE_TOKEN = """
from django.contrib.auth.models import User
from councilsite.accounts.tokens import create_token
User.objects.create_superuser("owner")
print(create_token(User.objects.create_user("member"), "tests"))
"""


@pytest.fixture(scope="module")
def site(loopback_server, tmp_path_factory):
    variables = loopback_server.environment("anthropic", "google")
    with Site(tmp_path_factory.mktemp("server"), variables) as site:
        site.token = site.shell(MAKE_TOKEN).split()[-1]
        yield site


@pytest.fixture
def proxy(site, loopback, monkeypatch):
    with closing(Proxy(site.port)) as proxy:
        monkeypatch.setenv("COUNCIL_SERVER", proxy.url)
        monkeypatch.setenv("COUNCIL_TOKEN", site.token)
        yield proxy
        assert proxy.cuts == []


@pytest.fixture
def council(proxy, capsys, monkeypatch):
    """Runs a command, and returns its exit status, output and error output."""
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO()))

    def run(*arguments):
        status = 0
        try:
            call_command(*arguments)
        except SystemExit as exit:
            status = exit.code
        except CommandError as error:
            return error.returncode, capsys.readouterr().out, str(error)
        return status, *capsys.readouterr()

    return run


def count(site):
    return stored(site.home, "SELECT count(*) FROM discussions_discussion")[0][0]


def spawn(*arguments, **streams):
    piped = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*MANAGE, *arguments], **(piped | streams))


def test_a_folder_is_uploaded_by_the_local_rules_and_files_are_written_here(council):
    for number in range(120):
        Path(f"src/pkg{number}").mkdir(parents=True)
        Path(f"src/pkg{number}/café.py").write_text(f"number = {number}\n")
    Path("src/.env").write_text("SECRET=1")
    Path("src/blob.bin").write_bytes(bytes(range(256)))
    Path("question.txt").write_text(TOPIC)
    status, out, err = council("discuss", "question.txt", *SMALL, "--attach", "src")
    result = json.loads(next(Path("output").glob("*.json")).read_text())
    assert (status, result["topicSource"], len(result["sources"])) == (0, "file", 120)
    assert "src/pkg7/café.py" in [source["name"] for source in result["sources"]]
    assert all(name in err for name in ("src/.env", "src/blob.bin"))
    assert all(shown in out for shown in ("== Round 1 ==", "The text goes to", result["summary"]))


def test_history_follow_ups_and_list(council):
    first = json.loads(council("discuss", "Do zebras nap?", *SMALL, "--json")[1])
    second = json.loads(council("discuss", "And then?", "--continue", "last", "--json")[1])
    assert second["continuedFrom"] == first["id"]
    assert json.loads(council("history", "last", "--json")[1]) == second
    assert "Do zebras nap?" in council("history", "--search", "zebras")[1]
    assert "latest 1" in council("history", "-n", "1")[2]
    [page] = council("history", first["id"], "-f", "html", "-o", "out")[1].split()
    assert Path(page).read_text().startswith("<!doctype html>")
    assert council("history", first["id"], "--delete")[0] == 2
    assert "follow-ups stay" in council("history", first["id"], "--delete", "--yes")[2]
    assert first["id"] not in council("history", "-n", "0")[1]
    assert re.search(r"^critic  The Critic\n.*\n  Interests: ", council("list")[1], re.MULTILINE)


def test_a_dry_run_the_gate_and_a_change(council, loopback, site):
    changed_repository()
    Path("long.py").write_text("number = 1\n" * 20_000)
    before = count(site)
    assert "Options: merge; fix; reject" in council("discuss", "--diff", "--dry-run")[1]
    assert council("discuss", "--diff", "--fail-on", "fixx")[0] == 2
    assert (count(site), loopback.calls) == (before, [])
    loopback.script = answering("Answer: Wait, then ship (80%)")
    assert council("discuss", *DECIDE, "--fail-on", "wait, then ship")[0] == 4


def test_an_unread_file_fails_the_gate_and_a_warning_is_said_once(council, loopback):
    changed_repository()
    Path("tool.bin").write_bytes(bytes(99))
    Path("council/own").mkdir(parents=True)
    Path("council/own/ABOUT.md").write_text("Unused.")
    loopback.script = answering("Answer: merge (80%)")
    status, _, said = council("discuss", "--diff", "--fail-on", "fix", "--json")
    assert status == 5
    assert said.count("./council is not used") == 1


def test_the_servers_tools_are_used_by_those_who_may(council, loopback, site, tmp_path):
    def look_up(call):
        name = next((name for name in call.tools if name.endswith("__facts")), None)
        if name and call.may_call_tools and not call.tool_results:
            return Answer(tool_calls=[(name, {"topic": "zebras"})])
        return Answer("They nap.")

    def manage(*arguments):
        site.shell(f"from django.core.management import call_command; call_command{arguments}")

    loopback.script = look_up
    with closing(Web(tmp_path)) as web:
        manage("tools", "add", "wiki", "--url", web.url)
        manage("tools", "enable", "wiki", "facts")
        status, _, message = council("discuss", TOPIC, *SMALL, "--tools", "wiki")
        assert status == 2
        assert "wiki" in message
        assert loopback.calls == []

        manage("tools", "change", "wiki", "--who", "everyone")
        status, out, _ = council("discuss", TOPIC, *SMALL, "--tools", "wiki", "--json")
        assert status == 0
        assert len(web.logged("calls")) == 1
        [call] = json.loads(out)["turns"][0]["toolCalls"]
        assert "The launch was moved to the ninth of May." in call["result"]


def test_an_infographic_is_waited_for(council):
    assert council("discuss", TOPIC, *SMALL, "--infographic")[0] == 0
    assert len(list(Path("output").glob("*infographic*"))) == 1


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["discuss", TOPIC, "--user", "owner"], "--user"),
        (["discuss", TOPIC, "--council", "."], "server's library"),
        (["discuss", TOPIC, "--councilors", "critc"], "critic"),
        (["list", "--council", "."], "server's library"),
        (["history", "../councilors"], "not a discussion's id"),
    ],
)
def test_what_cannot_be_done_there_is_refused(council, loopback, arguments, named):
    status, out, message = council(*arguments)
    assert (status, out, loopback.calls) == (2, "", [])
    assert named in message


def test_cuts_at_every_stage_lose_nothing_and_start_nothing_twice(council, proxy, site, loopback):
    Path("notes.txt").write_text("Early words. " * 20_000 + "THE MIDDLE" + " Late words." * 20_000)
    proxy.cuts += [
        Cut(START, sent=b"THE MIDDLE"),
        Cut(START, answered=b"HTTP/1.1 201"),
        Cut(EVENTS, answered=b"event: text"),
        Cut(EVENTS, answered=b'"kind": "conclusion"'),
        Cut(EVENTS, answered=b"event: end"),
    ]
    before = count(site)
    status, out, err = council("discuss", TOPIC, "-r", "1", "--attach", "notes.txt", "--json")
    result = json.loads(out)
    assert (status, count(site)) == (0, before + 1)
    assert [err.count(turn["content"]) for turn in result["turns"]] == [1, 1, 1]
    assert len(loopback.calls) == len(result["turns"] + result["proceedings"])
    assert b"Last-Event-ID" in proxy.sent


def test_a_resume_whose_answer_is_lost_is_paid_for_once(council, proxy, site, loopback):
    loopback.script = lambda call: Answer(refuse="no_credit") if "Critic." in call.system else None
    assert council("discuss", TOPIC, "-r", "1", "--no-summary")[0] == 3
    loopback.calls.clear()
    running = "SELECT 1 FROM discussions_discussion WHERE status IN ('queued', 'running')"
    proxy.cuts.append(
        Cut(
            b"/resume",
            answered=b"HTTP/1.1 202",
            then=lambda: loopback.wait_for(lambda: not stored(site.home, running)),
        )
    )
    status, out, _ = council("discuss", "--resume", "last")
    assert (status, len(loopback.calls)) == (3, 1)
    assert ("The Critic:" in out, "The Strategist:" in out) == (True, False)


def test_a_restart_of_the_server_is_sat_out(council, proxy, site, loopback):
    def restart():
        site.stop()
        site.start()

    loopback.queue(Answer("Half a thought", hold_after=2))
    proxy.cuts.append(Cut(EVENTS, answered=b'"text": "Half', then=restart))
    before = count(site)
    status, out, _ = council("discuss", TOPIC, *SMALL, "--no-summary", "--json")
    assert (status, json.loads(out)["status"], count(site)) == (0, "complete", before + 1)


def test_ctrl_c_stops_it_on_the_server_and_no_home_is_made(proxy, loopback, monkeypatch):
    monkeypatch.setenv("COUNCIL_HOME", "home")
    loopback.queue(Answer("Half a thought", hold_after=2))
    process = spawn("discuss", TOPIC, *SMALL, "--json")
    loopback.wait_for(lambda: b"Half" in proxy.answered, timeout=60)
    process.send_signal(signal.SIGINT)
    out, err = process.communicate(timeout=60)
    assert (process.returncode, json.loads(out)["status"]) == (130, "stopped"), err
    assert list(Path().iterdir()) == []


def test_ctrl_c_before_the_server_answers_leaves_nothing_running(proxy, loopback):
    loopback.script = lambda call: Answer(hold=True)
    process = None
    interrupt = Cut(
        START, answered=b"HTTP/1.1 201", then=lambda: process.send_signal(signal.SIGINT)
    )
    proxy.cuts.append(interrupt)
    process = spawn("discuss", TOPIC, *SMALL, "--json")
    out, err = process.communicate(timeout=60)
    assert (process.returncode, json.loads(out)["status"]) == (130, "stopped"), err


def test_the_chair_asks_at_the_terminal_while_json_goes_to_a_pipe(proxy, loopback):
    frame = {"options": [], "questions": [{"ask": "How many clinics?", "assume": "Ten."}]}
    decide = answering("Answer: Ship (80%)")
    loopback.script = lambda call: frame if call.schema else decide(call)
    person, terminal = pty.openpty()
    process = spawn("discuss", *DECIDE, "--json", stdin=terminal, stderr=terminal)
    os.close(terminal)
    replies = [(b"Press Enter", b"\n"), (b"[Ten.]", b"About 400.\n"), (b"Other options", b"\n")]
    screen, deadline = b"", time.monotonic() + 90
    with suppress(OSError):
        while select.select([person], [], [], max(0, deadline - time.monotonic()))[0]:
            screen += os.read(person, 65_536)
            if replies and replies[0][0] in screen:
                os.write(person, replies.pop(0)[1])
            if b" tokens in, " in screen:
                break
    out, _ = process.communicate(timeout=30)
    os.close(person)
    assert json.loads(out)["recommendation"]["option"] == "Ship"
    assert any("About 400." in call.system + call.prompt for call in loopback.calls)
    assert "The Critic" in screen.decode().partition("╭─")[2]


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [(["panel"], 2, b"env -u COUNCIL_SERVER"), (["--help"], 0, b"mcp"), (["list"], 0, b"critic")],
)
def test_no_command_touches_a_home(proxy, monkeypatch, arguments, status, said):
    monkeypatch.setenv("COUNCIL_HOME", "home")
    process = spawn(*arguments)
    assert said in b"".join(process.communicate(timeout=60))
    assert (process.returncode, list(Path().iterdir())) == (status, [])
