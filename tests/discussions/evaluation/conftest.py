import io
import json
import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.core.management import CommandError, call_command

from discussions.evaluation.alone import PLAIN
from tests.discussions.terminal.test_discuss import on_this_thread


def sum_in(call):
    """The questions are "What is N doubled?"."""
    return int(re.search(r"What is (\d+) doubled", call.prompt)[1])


def role_of(call):
    if call.schema:
        return "frame"
    if "You are the chair" in call.system:
        return "chair"
    return "alone" if PLAIN.instruction in call.prompt else "seat"


def answering(**scripts):
    """Everyone is right, but where a role's function of the number and the call says otherwise."""

    def script(call):
        role, number = role_of(call), sum_in(call)
        if role in scripts and (said := scripts[role](number, call)):
            return said
        return {"options": []} if role == "frame" else f"Twice over.\nAnswer: {2 * number} (80%)"

    return script


def questions(*numbers, **more):
    rows = ({"question": f"What is {n} doubled?", "answer": 2 * n, **more} for n in numbers)
    return "".join(f"{json.dumps(row)}\n" for row in rows)


@pytest.fixture
def provider(db, loopback, monkeypatch):
    loopback.use("anthropic")
    loopback.script = answering()
    monkeypatch.setenv("COUNCIL_RETRY_WAIT", "0.001")
    return loopback


@pytest.fixture
def evaluate(provider, capsys, monkeypatch):
    """Writes the text to q.jsonl, if there is any, and runs the command on that file."""
    monkeypatch.setattr("discussions.engine.process._with_gateway", on_this_thread)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO()))

    def run(text, *arguments, file="q.jsonl", flags=("--yes", "--json")):
        if text:
            Path(file).write_text(text)
        status, problem, before = 0, "", len(provider.calls)
        one_model = [] if "--councilors" in arguments else ["--model", "claude-haiku-4-5"]
        try:
            call_command("eval", file, *flags, *one_model, *arguments)
        except SystemExit as exit:
            status = exit.code
        except CommandError as error:
            status, problem = error.returncode, str(error)
        out, err = capsys.readouterr()
        data = json.loads(out) if out and "--json" in flags else {"arms": []}
        return SimpleNamespace(
            status=status,
            out=out,
            err=err + problem,
            data=data,
            correct=[arm["correct"] for arm in data["arms"]],
            calls=provider.calls[before:],
        )

    return run
