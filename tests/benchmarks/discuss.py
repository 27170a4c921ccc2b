"""Whole `discuss` commands, with every model call taking 2 s. Medians of three."""

import time
from statistics import median

from tests.benchmarks.harness import OPTIONS, Home, obedient, provider, report, write_councilors

CALL = 2
RUNS = 3
ORIGINAL = 33.2
TOPIC = "Should we adopt microservices?"


def measure(home, loopback, *arguments, runs=RUNS, **variables):
    """Seconds to the first request, from it to the last byte, and for the whole command."""
    results = []
    for _ in range(runs):
        loopback.calls.clear()
        began = time.time()
        whole = home.time("discuss", TOPIC, *arguments, **variables)
        first = min(call.started for call in loopback.calls)
        results.append((first - began, max(call.ended for call in loopback.calls) - first, whole))
    return [median(column) for column in zip(*results, strict=True)]


def run(folder):
    with provider(CALL) as loopback:
        home = Home(folder, loopback.environment("anthropic"))
        panel = ("--council", write_councilors(folder / "four", 4))
        debate = (*panel, "--mode", "debate", "--rounds", 3)
        start_up, span, whole = measure(home, loopback, *debate)
        report("Debate, 4 seats × 3 rounds: first request to last byte", span, most=1.05 * 4 * CALL)
        report("  the whole command", whole)
        report(f"  faster than the original's {ORIGINAL} s", ORIGINAL / whole, "×", least=3)
        _, _, serial = measure(home, loopback, *debate, runs=1, COUNCIL_MAX_CALLS="1")
        report(f"  the same {len(loopback.calls)} calls, one at a time", serial)
        bare = median(home.python("-c", "import anthropic, os; os._exit(0)") for _ in range(RUNS))
        report("  start-up to the first request", start_up)
        report("  of which beyond importing the SDK", start_up - bare, most=0.5)
        _, span, _ = measure(home, loopback, "--mode", "verdict")
        report("Verdict: first request to last byte", span, most=1.05 * 4 * CALL)
        _, span, _ = measure(home, loopback, *panel, "--mode", "review")
        report("Review, 4 seats: first request to last byte", span, most=1.05 * 3 * CALL)
        decision = (*panel, "--mode", "decide", "--rounds", 2)
        _, span, _ = measure(home, loopback, *decision)
        report(
            f"Decide, 4 seats that agree, {len(loopback.calls)} calls", span, most=1.05 * 3 * CALL
        )
        loopback.script = obedient(CALL, lambda call: OPTIONS["councilor 0." in call.system])
        _, span, _ = measure(home, loopback, *decision)
        report(
            f"  with a round of rebuttals, {len(loopback.calls)} calls", span, most=1.05 * 4 * CALL
        )

        twelve = ("--council", write_councilors(folder / "twelve", 12), "--rounds", 20)
        _, span, _ = measure(home, loopback, *twelve, "--mode", "debate", runs=1)
        report(
            "Debate, 12 seats × 20 rounds: first request to last byte", span, most=1.05 * 21 * CALL
        )
        loopback.script = obedient(0)
        _, span, _ = measure(home, loopback, *twelve, runs=1)
        report(
            "Freeform, 12 seats × 20 rounds, instant answers: for each turn",
            span / 241 * 1000,
            "ms",
        )
