"""Convert the document on standard input, and write the result to standard output.

Both are files. The process fails only if it ran out of memory or time.
"""

import contextlib
import importlib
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
    except Exception as error:  # Parsers raise all manner of things at a broken file.
        print(repr(error))
        if "memory" in str(error).lower():
            sys.exit(1)
        output.seek(0)
        output.truncate()
        with zipfile.ZipFile(output, "w") as archive:
            archive.writestr("problem", str(error) if type(error) is UnreadableError else DAMAGED)
    output.flush()


main()
