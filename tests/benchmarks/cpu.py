"""The server's CPU for the same watched debates, now and at the first release.

A third of the debates are on each of Anthropic, OpenAI (Chat Completions) and Google. The release
is taken from git, and gets its own dependencies.
"""

import asyncio
import subprocess
import sys

import psutil

from tests.benchmarks.crowd import SEATS, Crowd
from tests.benchmarks.harness import ROOT, percentile, report
from tests.benchmarks.talker import AT_ONCE, talking
from tests.benchmarks.visitor import panel, serving, visiting
from tests.loopback import environment
from tests.site import MANAGE

RELEASE = "ca5a213"
BACKENDS = ("anthropic", "openai", "google")
# The release keeps up with 45. With 6, no stream waits for the next beat to be read.
CASES = (
    ("45 debates, on sockets", 45, True),
    ("45 debates, on the event stream", 45, False),
    ("6 debates, on sockets", 6, True),
)


def install_release(folder):
    """The command that runs it."""
    folder.mkdir()
    files = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=True)
    subprocess.run(["tar", "-x"], cwd=folder, input=files.stdout, check=True)
    python, uv = folder / ".venv/bin/python", [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--python", sys.executable], cwd=folder, check=True)
    wanted = ["--constraint", "constraints.txt", "--requirement", "pyproject.toml"]
    subprocess.run([*uv, "pip", "install", "--python", python, *wanted], cwd=folder, check=True)
    return [python, folder / "manage.py"]


async def warm_up(site):
    """Has the server load what it loads only once."""
    async with visiting(site) as visitor:
        for backend in BACKENDS:
            pk = await visitor.start(AT_ONCE, "debate", 1, panel(backend, SEATS))
            await asyncio.gather(visitor.watch(pk), visitor.listen(pk))


def measure(site, debates, on_sockets):
    """Seconds of CPU from the first start to the last end, and the p95 lag in milliseconds."""
    server = psutil.Process(site.process.pid)
    before = sum(server.cpu_times()[:2])
    crowd = Crowd(site, debates, BACKENDS, on_sockets=on_sockets, browsing=False).run()
    seconds = sum(server.cpu_times()[:2]) - before
    lags, lost = crowd.lags_and_losses()
    assert not lost, site.log
    return seconds, percentile(lags)


def run(folder):
    release = install_release(folder / "release")
    with talking() as url:
        variables = environment(url, *BACKENDS) | {"PYTHONPATH": ""}
        with (
            serving(folder / "then", variables, *BACKENDS, manage=release) as then,
            serving(folder / "now", variables, *BACKENDS, manage=MANAGE) as now,
        ):
            for site in (then, now):
                asyncio.run(warm_up(site))
            for title, *case in CASES:
                (old, old_lag), (new, new_lag) = measure(then, *case), measure(now, *case)
                report(f"{title}: share of the release's CPU", 100 * new / old, "%", most=50)
                report(f"  at {RELEASE}, with a p95 lag of {old_lag:.0f} ms", old)
                report(f"  now, with a p95 lag of {new_lag:.0f} ms", new)
