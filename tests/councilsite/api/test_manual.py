"""The commands of docs/use-from-scripts.md, run as they are written against a real server."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.site import Site

MANUAL = Path(__file__).parents[3] / "docs" / "use-from-scripts.md"


@pytest.mark.slow
@pytest.mark.skipif(not all(map(shutil.which, ["curl", "jq"])), reason="needs curl and jq")
def test_the_examples_work(loopback, tmp_path):
    script = "\n".join(re.findall("```sh\n(.*?)```", MANUAL.read_text(), re.DOTALL))
    (tmp_path / "plan.md").write_text("Ship on Friday.")
    (tmp_path / "budget.csv").write_text("item,cost\nservers,740\n")
    with Site(tmp_path / "home", loopback.environment("anthropic", "google")) as site:
        site.sessions("owner")
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        output = subprocess.check_output(
            ["bash", "-ec", script.replace("http://127.0.0.1:8000", site.url)],
            env=site.environment | {"PATH": path},
            cwd=tmp_path,
            text=True,
            timeout=120,
        )
        loopback.wait_for(lambda: any("servers,740" in c.system + c.prompt for c in loopback.calls))
    assert '"code"' not in output
    assert 'data: {"status": "complete", "stopReason": null}\n\ncomplete\nThis is answer' in output
    assert output.count('"notices": []') == 2
    assert '"temperature": 0.2' in output
