"""A `--diff` decision, with every model call taking 2 s. Medians of three."""

import time
from statistics import median

from tests.benchmarks.harness import WORDS, Home, provider, report
from tests.discussions.changes.repository import Repository
from tests.loopback import Answer

CALL = 2
RUNS = 3
# The openings and the chair. The seats agree, and a change needs no frame.
CRITICAL_PATH = 2 * CALL
SIZES = {"Small": (2, 10), "Large": (100, 30)}
FILE_LINES = 300


def script(call):
    text = " ".join(["word"] * WORDS)
    if "Answer:" in call.prompt:
        text += "\n\n- Finding: low, src/part0.py:1, A poor name.\n\nAnswer: merge (80%)"
    answer = Answer(text)
    answer.pace = answer.delay = CALL / (len(answer.deltas(call)) + 1)
    return answer


def code(files, changed):
    lines = (f"value_{n} = compute({n}, {n < changed})\n" for n in range(FILE_LINES))
    return dict.fromkeys((f"src/part{number}.py" for number in range(files)), "".join(lines))


def measure(home, loopback, *arguments):
    """Seconds to the first request, and from it to the last byte."""
    results = []
    for _ in range(RUNS):
        loopback.calls.clear()
        began = time.time()
        home.time("discuss", *arguments, "--fail-on", "fix,reject", "--json")
        first = min(call.started for call in loopback.calls)
        results.append((first - began, max(call.ended for call in loopback.calls) - first))
    return [median(column) for column in zip(*results, strict=True)]


def run(folder):
    with provider(CALL) as loopback:
        loopback.script = script
        home = Home(folder, loopback.environment("anthropic"))
        for name, (files, changed) in SIZES.items():
            repository = Repository(folder / name)
            repository.commit(code(files, 0))
            repository.write(code(files, changed))
            home.folder = repository.path
            start_up, span = measure(home, loopback, "--diff")
            what = f"{name} change, {files * changed:,} lines in {files} files"
            report(f"{what}: first request to last byte", span, most=1.05 * CRITICAL_PATH)
            report("  start-up to the first request", start_up)
            began = time.perf_counter()
            repository.read()
            report("  of which reading the change", time.perf_counter() - began)
