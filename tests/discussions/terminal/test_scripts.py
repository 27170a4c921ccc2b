"""`discuss` for scripts: the export on standard output, a dry run, and the gate."""

import json
import subprocess
from pathlib import Path

import pytest
from django.core.management import call_command

from billing.models import Charge
from councillib.errors import CouncilError
from discussions.models import Content, Discussion
from discussions.terminal import gate
from tests.discussions.driving import TOPIC
from tests.discussions.terminal.test_discuss import discuss as discuss
from tests.loopback import Answer

pytestmark = pytest.mark.django_db

SMALL = ("-r", "1", "--councilors", "critic")
DECIDE = (TOPIC, "-m", "decide", *SMALL, "--options", "Ship; Wait, then ship")


def answering(line):
    return lambda call: f"So it is.\n\n{line}" if "Answer:" in call.prompt else None


def made():
    return list(Path().iterdir())


def changed_repository():
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.invalid"]
    Path("app.py").write_text("total = 1\n")
    for step in (["init", "-q"], ["add", "app.py"], ["commit", "-qm", "Begin"]):
        subprocess.run([*git, *step], check=True)
    Path("app.py").write_text("total = 1 / 0\n")


def test_json_is_the_whole_of_standard_output(discuss, capsys):
    status, out, err = discuss(TOPIC, *SMALL, "--json")
    call_command("history", "last", "--json")
    assert (status, out) == (0, capsys.readouterr().out)
    assert "== Round 1 ==" in err
    assert made() == []


def test_quiet_json_says_nothing_else(discuss):
    _, out, err = discuss(TOPIC, *SMALL, "--json", "-q")
    assert json.loads(out)["summary"] not in err


def test_a_failed_run_still_prints_its_export(discuss, loopback):
    loopback.script = lambda call: Answer(refuse="no_credit")
    status, out, _ = discuss(TOPIC, *SMALL, "--json")
    assert (status, json.loads(out)["status"]) == (1, "failed")


def test_a_dash_is_standard_output_and_no_folder(discuss, capsys):
    _, out, _ = discuss(TOPIC, *SMALL, "-o", "-")
    call_command("history", "last", "-o", "-")
    assert out == capsys.readouterr().out
    assert out.startswith("# ")
    assert made() == []


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ([TOPIC, "--json", "-o", "out"], "writes no files"),
        ([TOPIC, "--json", "-f", "md"], "either"),
        ([TOPIC, "-o", "-", "-f", "both"], "one format"),
        (["--resume", "last", "--dry-run"], "--resume"),
        (["--resume", "last", "--diff"], "--diff"),
        (["--diff", ""], "empty"),
        ([TOPIC, "--fail-on", ""], "--fail-on is empty"),
        ([TOPIC, "--fail-on", "wait"], "--options"),
        ([TOPIC, "--allow-unread-files", "*"], "Add --fail-on"),
        ([TOPIC, "-m", "decide", "--fail-on", "wait"], "--options"),
        ([*DECIDE, "--fail-on", "shipp"], "Ship; Wait, then ship"),
        ([*DECIDE, "--fail-on", "shipp", "--dry-run"], "not an option"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_costs_and_makes_nothing(discuss, loopback, arguments, named):
    status, out, message = discuss(*arguments)
    assert (status, out, loopback.calls, made()) == (2, "", [], [])
    assert named in message


def test_a_dry_run_names_all_and_calls_nothing(discuss, loopback, monkeypatch):
    monkeypatch.setattr("discussions.start.prepare.read_links", None)
    Path("plan.md").write_text("Ship on Friday.")
    topic = "Is https://example.invalid/plan sound?"
    status, out, _ = discuss(topic, "--attach", "plan.md", "--councilors", "auto", "--dry-run")
    assert (status, loopback.calls, made()) == (0, [], [Path("plan.md")])
    assert not any(model.objects.exists() for model in (Discussion, Charge, Content))
    for shown in (
        "The Critic on anthropic/",
        "plan.md",
        "/plan (not fetched",
        "Anthropic",
        " to $",
    ):
        assert shown in out


def test_a_dry_run_as_json(discuss):
    planned = json.loads(discuss(*DECIDE, "--dry-run", "--json")[1])
    assert [seat["id"] for seat in planned["seats"]] == ["critic", "secretary"]
    assert planned["options"] == ["Ship", "Wait, then ship"]
    assert 0 < planned["estimate"]["low"] < planned["estimate"]["high"]


def test_a_dry_run_asks_no_vendor_for_its_models(discuss, loopback, monkeypatch):
    loopback.use("openai")
    monkeypatch.setattr("settings_app.backends.catalog.chat_models", None)
    assert discuss(TOPIC, "--backend", "openai", "--dry-run")[0] == 0


@pytest.mark.parametrize(
    ("line", "status"),
    [("Answer: Wait, then ship (80%)", 4), ("Answer: Ship (80%)", 0), ("I cannot say.", 5)],
)
def test_the_gate_reads_the_chairs_line_also_on_resuming(discuss, loopback, line, status):
    loopback.script = lambda call: None if call.schema else f"So it is.\n\n{line}"
    assert discuss(*DECIDE, "--fail-on", "wait,then SHIP")[0] == status
    assert discuss("--resume", "last", "--fail-on", "Wait, then ship")[0] == status


def test_a_run_that_stops_never_passes_the_gate(discuss):
    assert discuss(*DECIDE, "--cap", "0.01", "--fail-on", "ship")[0] == 130


def test_a_change_needs_no_topic_and_brings_the_gates_options(discuss, loopback):
    changed_repository()
    assert "merge; fix; reject" in discuss("--diff", "--fail-on", "fixx")[2]
    assert loopback.calls == []
    loopback.script = answering("Answer: fix (80%)")
    status, out, _ = discuss("--diff", "--fail-on", "fix,reject", "--json", *SMALL)
    assert (status, json.loads(out)["recommendation"]["option"]) == (4, "fix")


def test_a_file_that_no_seat_read_passes_the_gate_only_if_allowed(discuss, loopback):
    changed_repository()
    Path("tool.bin").write_bytes(bytes(99))
    loopback.script = answering("Answer: merge (80%)")
    status, _, said = discuss("--diff", "--fail-on", "fix", "--json", *SMALL)
    assert status == 5
    assert "no seat could read all of tool.bin" in said
    again = ("--resume", "last", "--json", "--allow-unread-files")
    assert discuss(*again, "*.png", "--fail-on", "fix")[0] == 5
    assert discuss(*again, "*.bin", "--fail-on", "fix")[0] == 0
    assert discuss(*again, "*.png", "--fail-on", "merge")[0] == 4


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        (["yes"], {"Yes"}),
        (["yes, but later"], {"Yes, but later"}),
        (["YES,BUT LATER,no"], {"Yes, but later", "No."}),
        (["yes", "no"], {"Yes", "No."}),
        (["$1,000;yes"], {"$1,000", "Yes"}),
    ],
)
def test_options_are_named_in_any_case_and_may_hold_commas(given, meant):
    assert gate.failing_options(given, ["Yes", "Yes, but later", "No.", "$1,000"]) == meant


def test_part_of_an_option_names_none():
    with pytest.raises(CouncilError, match="not an option"):
        gate.failing_options(["yes"], ["Yes, but later", "No"])


@pytest.mark.parametrize(
    ("options", "conclusion"), [(["a", "c"], {}), (["a", "b"], {"outdated": "Since a retry."})]
)
def test_replaced_options_and_an_outdated_conclusion_do_not_pass(options, conclusion):
    turn = {
        "kind": "conclusion",
        "round": 1,
        "status": "complete",
        "councilorName": "",
        "model": "",
    }
    advice = {"option": "a", "options": options}
    document = {"recommendation": advice, "proceedings": [turn | conclusion]}
    assert gate.judge(["b"], document)[0] == gate.UNREADABLE
