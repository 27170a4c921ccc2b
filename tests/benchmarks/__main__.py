"""`make bench` runs every benchmark; `make bench ARGS="discuss commands"` runs the named ones."""

import os
import platform
import sys
import tempfile
from importlib import import_module
from pathlib import Path

BENCHMARKS = (
    "discuss",
    "remote",
    "change",
    "caching",
    "tools",
    "commands",
    "portal",
    "programs",
    "pages",
    "team",
    "features",
    "operations",
    "cpu",
    "load",
    "memory",
    "one_member",
    "drill",
)


def main():
    names = sys.argv[1:] or BENCHMARKS
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"No benchmark called {unknown.pop()}. Use: {', '.join(BENCHMARKS)}.")
    print(
        f"Python {platform.python_version()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}"
    )
    for name in names:
        module = import_module(f"tests.benchmarks.{name}")
        print(f"\n{name}: {module.__doc__.splitlines()[0]}", flush=True)
        with tempfile.TemporaryDirectory(prefix="council-bench-") as folder:
            module.run(Path(folder))


main()
