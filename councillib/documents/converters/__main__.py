"""Convert the document on standard input, and write the result to standard output.

Both are files. The process fails only if it ran out of memory or time.
"""

import contextlib
import importlib
import re
import sys
import zipfile

from councillib.documents.converters.result import DAMAGED, Bounds, UnreadableError, save


def _limit(bounds: Bounds) -> None:
    # Windows has no such limits and macOS refuses some. The parent's timeout holds everywhere.
    with contextlib.suppress(ImportError, ValueError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_CPU, (bounds.seconds, bounds.seconds))
        resource.setrlimit(resource.RLIMIT_DATA, (bounds.memory_bytes, bounds.memory_bytes))


def main() -> None:
    converter = importlib.import_module(f"{__package__}.{sys.argv[1]}")
    bounds = Bounds(*map(int, sys.argv[2:]))
    _limit(bounds)
    output, sys.stdout = sys.stdout.buffer, sys.stderr
    try:
        save(converter.convert(sys.stdin.buffer, bounds), output, bounds)
    except MemoryError:
        sys.exit("Out of memory")
    except BaseException as error:  # A broken file may even make a parser in Rust panic.
        print(repr(error))
        # libxml2 reports exhaustion by a code, and the others in words.
        if getattr(error, "code", None) == 2 or re.search("memory|alloc", str(error), re.I):
            sys.exit(1)
        output.seek(0)
        output.truncate()
        with zipfile.ZipFile(output, "w") as archive:
            archive.writestr("problem", str(error) if type(error) is UnreadableError else DAMAGED)
    output.flush()


main()
