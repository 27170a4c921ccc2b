"""What the benchmarks share: a provider that obeys, a home to run commands in, and reporting."""

import os
import re
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median

from councilsite.home import DATABASE_FILE
from tests.discussions.formats.test_checks import VERDICT
from tests.loopback import Answer, Loopback
from tests.site import FOREIGN, MANAGE

ROOT = Path(__file__).parents[2]
WORDS = 100
OPTIONS = ["Go", "Wait"]


def report(what, value, unit="s", *, most=None, least=None):
    """One figure, and whether it meets its target."""
    target = ""
    if most is not None:
        target = f"at most {most:g}: {'met' if value <= most else 'MISSED'}"
    elif least is not None:
        target = f"at least {least:g}: {'met' if value >= least else 'MISSED'}"
    figure = f"{value:,}" if isinstance(value, int) else f"{value:,.2f}"
    print(f"  {what:<66}{figure:>10} {unit:<4}{target}".rstrip(), flush=True)


def obedient(seconds, choose=lambda call: OPTIONS[0]):
    """A script whose every answer streams for this long and passes Council's checks."""

    def script(call):
        fields = call.schema["properties"] if call.schema else {}
        text = " ".join(f"w{call.number}-{n}" for n in range(WORDS))
        if "debate" in fields:
            text = {"debate": True, "agenda": text}
        elif "ranking" in fields:
            text = {"reason": text, "ranking": fields["ranking"]["items"]["enum"]}
        elif "stances" in fields:
            names = fields["stances"]["items"]["properties"]["councilor"]["enum"]
            stances = [{"councilor": n, "first": "Go", "last": "Go", "quote": ""} for n in names]
            text = {"options": OPTIONS, "stances": stances}
        elif "favoured" in fields:
            text = {"favoured": [], "question": text, "options": OPTIONS, "questions": []}
        elif "Answer:" in call.prompt:
            text += f"\n\nAnswer: {choose(call)} (80%)"
        elif "## Council Verdict" in call.prompt:
            text = VERDICT
        elif "exact English heading" in call.prompt:
            text = f"### Disagreement\n{text}"
        answer = Answer(text)
        answer.pace = seconds / (len(answer.deltas(call)) + 1)
        answer.delay = answer.pace
        return answer

    return script


@contextmanager
def provider(seconds):
    with closing(Loopback()) as loopback:
        loopback.script = obedient(seconds)
        yield loopback


def write_councilors(folder, count, backend="anthropic", prompt="You weigh things up."):
    for number in range(count):
        (folder / f"c{number}").mkdir(parents=True)
        (folder / f"c{number}" / "ABOUT.md").write_text(
            f"---\nname: Councilor {number}\ndescription: Seat number {number}.\n"
            f"backend: {backend}\n---\nYou are councilor {number}. {prompt}\n"
        )
    return folder


class Home:
    """Runs whole commands on one migrated home."""

    def __init__(self, folder, variables):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith(FOREIGN)},
            "COUNCIL_HOME": str(folder / "home"),
            "PYTHONPATH": str(ROOT),
            **variables,
        }
        self.first_use = self.time("list")

    def time(self, *arguments, **variables):
        return self._time([*MANAGE, *map(str, arguments)], variables)

    def median(self, *arguments, runs=5):
        return median(self.time(*arguments) for _ in range(runs))

    def python(self, *arguments):
        return self._time([sys.executable, *map(str, arguments)], {})

    def _time(self, command, variables):
        began = time.perf_counter()
        done = subprocess.run(
            command,
            env={**self.environment, **variables},
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr
        return time.perf_counter() - began


def percentile(values, share=0.95):
    return sorted(values)[int(len(values) * share)]


def stored(home, query, *parameters):
    """Rows straight from a home's database, whether or not its server is alive."""
    with closing(sqlite3.connect(f"file:{home / DATABASE_FILE}?mode=ro", uri=True)) as database:
        database.row_factory = sqlite3.Row
        return database.execute(query, parameters).fetchall()


def call_behind(text, calls):
    """The call that an `obedient` text came from, if the text says."""
    number = re.search(r"\bw(\d+)-0\b", text)
    return calls[int(number[1]) - 1] if number else None
