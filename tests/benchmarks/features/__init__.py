"""Each feature at its usual size and at ten times that, in CPU time, on inputs new to each run.

A figure is the CPU of the process that does the work and of its children, for one run: a whole
command, or what a request costs a server that has done the like before. Waiting is not in it, so
it holds when other programs share the cores. Models answer at once.

`python -m tests.benchmarks.features polls sources` runs some groups. BENCH_SEED repeats the inputs.
"""

import os
import secrets

from tests.benchmarks.features import evidence, library, stores, team
from tests.benchmarks.features.bench import Bench
from tests.benchmarks.harness import provider

GROUPS = {
    each.__name__: each for module in (stores, evidence, team, library) for each in module.GROUPS
}
# Ten times the input may take this many times the CPU before it is called out.
LINEAR = 12


def run(folder, names=GROUPS):
    seed = int(os.environ.get("BENCH_SEED") or secrets.randbelow(10**6))
    print(f"  BENCH_SEED={seed}\n  {'Milliseconds of CPU':<60}{'usual':>8}{'× 10':>8}", flush=True)
    with provider(0) as loopback, Bench(folder, loopback, seed) as bench:
        # The first pass only makes the server import and compile what it needs.
        for scale, is_trial in ((1, True), (1, False), (10, False)):
            for name in names:
                bench.begin(name, scale, is_trial=is_trial)
                GROUPS[name](bench, scale)
                if scale > 1:
                    _report(name, bench.figures[name])


def _report(name, rows):
    print(f"  {name}: {GROUPS[name].__doc__}")
    for (what, interface), (usual, large) in rows.items():
        remark = "  grows faster than its input" * (large > LINEAR * usual)
        print(f"    {what:<49}{interface:<9}{usual:>8,.0f}{large:>8,.0f}{remark}", flush=True)
