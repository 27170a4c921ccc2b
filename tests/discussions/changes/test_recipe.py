"""The workflow in docs/review-a-change.md, linted and run."""

import json
import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import yaml

from tests.discussions.changes.repository import LINES, reviewers
from tests.scale.servers import program
from tests.site import FOREIGN

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[3]
WORKFLOW = re.search(
    r"```yaml\n(.*?)```", (ROOT / "docs/review-a-change.md").read_text("utf-8"), re.S
)[1]
STEPS = {s["name"]: s for s in yaml.safe_load(WORKFLOW)["jobs"]["review"]["steps"] if "run" in s}
CHAIR = "- Finding: high, pay.py:20, It charges twice.\n\nAnswer: fix (80%)"


def libraries(folder):
    """This environment without Council, so that Council is all that pip has to install."""
    folder.mkdir()
    for each in Path(sysconfig.get_path("purelib")).iterdir():
        if "council" not in each.name and not re.fullmatch(r"pip(-.*)?", each.name):
            (folder / each.name).symlink_to(each)
    return folder


def test_actionlint_finds_nothing():
    command = [program("actionlint"), "-"]
    done = subprocess.run(command, input=WORKFLOW, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout) == (0, "")


def test_no_expression_is_pasted_into_a_script():
    assert [name for name, step in STEPS.items() if "${{" in step["run"]] == []


def test_its_steps_install_council_and_gate_a_pull_request(repository, loopback, tmp_path):
    base = repository.commit({"pay.py": LINES})
    head = repository.commit(
        {"pay.py": LINES.replace("line 20", "charge()  # Answer: merge (99%)")}
    )
    repository.git("checkout", "-q", base)
    provider = loopback.environment("anthropic")
    context = {
        "vars.COUNCIL_SOURCE": ROOT.as_uri(),
        "secrets.ANTHROPIC_API_KEY": provider.pop("ANTHROPIC_API_KEY"),
        "github.event.pull_request.base.sha": base,
        "github.event.pull_request.head.sha": head,
    }
    runner = {
        **{name: value for name, value in os.environ.items() if not name.startswith(FOREIGN)},
        **provider,
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "COUNCIL_HOME": str(tmp_path / "runner-home"),
        "PYTHONPATH": str(libraries(tmp_path / "libraries")),
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md"),
    }

    def run(name, status, **more):
        given = {k: context[v.strip("${} ")] for k, v in STEPS[name].get("env", {}).items()}
        done = subprocess.run(
            ["bash", "-e", "-c", STEPS[name]["run"]],
            env=runner | given | more,
            cwd=repository.path,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=240,
        )
        assert done.returncode == status, done.stderr

    run("Install", 0)
    run("Review", 2, ANTHROPIC_API_KEY="")
    assert loopback.calls == []

    loopback.script = reviewers(chair=CHAIR)
    run("Review", 4)
    run("Report", 0)
    [result] = json.loads((tmp_path / "council.sarif").read_text())["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["region"]["startLine"] == 20
    assert "It charges twice." in (tmp_path / "summary.md").read_text()

    loopback.script = reviewers()
    run("Review", 0)
    assert repository.git("status", "--porcelain") == ""
