"""A debate with `--json`, here and through a server, with every model call taking 2 s."""

import os
from statistics import median

from tests.benchmarks.discuss import CALL, TOPIC, measure
from tests.benchmarks.harness import Home, provider, report
from tests.site import Site

RUNS = int(os.environ.get("BENCH_RUNS", "3"))
ROUNDS = 3
# Each round at once, and then the conclusion.
CRITICAL_PATH = (ROUNDS + 1) * CALL
DEBATE = ("--mode", "debate", "--rounds", ROUNDS, "--backend", "anthropic")


def whole_command(home, loopback, label, *arguments, **variables):
    start_up, span, whole = measure(home, loopback, *DEBATE, *arguments, runs=RUNS, **variables)
    report(f"{label}: first request to last byte", span, most=1.05 * CRITICAL_PATH)
    report("  start-up to the first request", start_up)
    report("  last byte to exit", whole - start_up - span)
    return whole


def run(folder):
    with provider(CALL) as loopback:
        variables = loopback.environment("anthropic")
        home = Home(folder / "here", variables)
        plain = whole_command(home, loopback, "Debate, 3 seats × 3 rounds")
        report("  the whole command", plain)
        most = plain + 0.05 * CRITICAL_PATH
        whole = whole_command(home, loopback, "With --json", "--json")
        report("  the whole command", whole, most=round(most, 2))
        with Site(folder / "server", variables) as site:
            site.sessions("owner")
            output, _ = site.spawn("token", "create", "owner").communicate(timeout=60)
            remote = {"COUNCIL_SERVER": site.url, "COUNCIL_TOKEN": output.split()[-1]}
            # A server loads the SDK for its first discussion.
            home.time("discuss", TOPIC, "-r", 1, "--no-summary", "--councilors", "critic", **remote)
            whole = whole_command(
                home, loopback, "Through a server, with --json", "--json", **remote
            )
            report("  the whole command", whole, most=round(most, 2))
            for command in ("history", "list"):
                seconds = median(home.time(command, **remote) for _ in range(RUNS))
                report(f"`{command}` through a server", seconds)
