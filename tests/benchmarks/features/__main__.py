import sys
import tempfile
from pathlib import Path

from tests.benchmarks.features import GROUPS, run

if unknown := set(sys.argv[1:]) - set(GROUPS):
    sys.exit(f"No group called {unknown.pop()}. Use: {', '.join(GROUPS)}.")
with tempfile.TemporaryDirectory(prefix="council-bench-") as folder:
    run(Path(folder), sys.argv[1:] or GROUPS)
