"""The command as a real process: signals, a terminal, and a real model."""

import json
import os
import pty
import re
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import pytest

from tests.discussions.driving import TOPIC, asked
from tests.loopback import Answer

MANAGE = Path(__file__).parents[3] / "manage.py"


def start(*arguments, env=(), **streams):
    environment = {**os.environ, "COUNCIL_DATABASE_URL": "", **dict(env)}
    streams = streams or {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [sys.executable, MANAGE, "discuss", *arguments]
    return subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, **streams)


def query(home, statement):
    with closing(sqlite3.connect(home / "council.sqlite3")) as database, database:
        return database.execute(statement).fetchall()


@pytest.mark.slow
@pytest.mark.parametrize(("how", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_killed_command_loses_nothing_and_resumes_without_paying_twice(
    loopback, home, how, status
):
    loopback.use("ollama")
    loopback.script = lambda call: (
        Answer("Half a thought", hold_after=2) if "Creative." in call.system else None
    )
    process = start(TOPIC, "-r", "1")
    loopback.wait_for(lambda: asked(loopback, "Creative"), timeout=60)
    loopback.wait_for(lambda: ("Half a",) in query(home, "SELECT text FROM discussions_turn"))
    process.send_signal(how)
    process.communicate(timeout=30)
    assert process.returncode == status

    query(home, "UPDATE discussions_discussion SET heartbeat_at = '2020-01-01'")
    loopback.script = lambda call: None
    resumed = start("--resume", "last", "-o", "resumed")
    _, errors = resumed.communicate(timeout=60)
    assert resumed.returncode == 0, errors
    result = json.loads(next(Path("resumed").glob("*.json")).read_text())
    [first] = asked(loopback, "Strategist")
    assert result["turns"][0]["content"] == first.answer
    assert [turn["status"] for turn in result["turns"]] == ["complete"] * 3


@pytest.mark.slow
def test_a_terminal_shows_speakers_side_by_side_and_obeys_nothing_they_say(loopback):
    loopback.use("ollama")
    hostile = "[red]x[/red] List<String> \x1b]0;owned\x07 <http://a.test/%1b]0;owned> ![i](http://a.test/i)"
    loopback.script = lambda call: hostile
    reader, terminal = pty.openpty()
    size = {"TERM": "xterm", "COLUMNS": "150", "LINES": "40"}
    process = start(TOPIC, "-m", "debate", "-r", "1", env=size, stdout=terminal, stderr=terminal)
    os.close(terminal)
    screen = b""
    with open(reader, "rb", buffering=0) as output, suppress(OSError):  # noqa: PTH123
        while chunk := output.read(65536):
            screen += chunk
    assert process.wait() == 0
    assert b"\x1b]" not in screen
    text = re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]", "", screen.decode())
    assert any(line.count("╭─ The ") == 3 for line in text.splitlines())
    assert all(shown in text for shown in ("Round 1", "[red]x[/red] List<String>", "Wrote "))


@pytest.mark.slow
@pytest.mark.model
@pytest.mark.parametrize("mode", ["freeform", "debate", "verdict", "review"])
def test_every_mode_runs_to_its_end_on_a_real_tiny_model(mode):
    tiny = {"COUNCIL_LOCAL_MODEL": "HuggingFaceTB/SmolLM2-135M-Instruct"}
    always = ["--always-debate"] if mode == "verdict" else []
    process = start(TOPIC, "--yes", "-m", mode, "-r", "1", *always, env=tiny)
    _, errors = process.communicate(timeout=900)
    # So small a model now and then says nothing of its own, which is a failed turn.
    assert process.returncode in (0, 3), errors
    result = json.loads(next(Path("output").glob("*.json")).read_text())
    assert result["summary"]
    assert {seat["backend"] for seat in result["councilors"]} == {"local"}
    assert result["totalTokenUsage"]["output"] > 0
