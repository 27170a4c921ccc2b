"""Running converters in child processes, within one allowance of memory for the whole process."""

import json
import logging
import shutil
import subprocess
import sys
import tempfile
import threading
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

from councillib.documents import converters, limits
from councillib.documents.converters.result import INDEX, TOO_COMPLEX, Bounds
from councillib.errors import CouncilError

logger = logging.getLogger(__name__)

_shares = threading.BoundedSemaphore(limits.CONVERSIONS_AT_ONCE)
# Held while shares are gathered, so that two who want them all cannot each take half.
_queue = threading.Lock()


@contextmanager
def memory(*, whole: bool) -> Iterator[None]:
    """Wait for one share of the allowance, or for all of it."""
    count = limits.CONVERSIONS_AT_ONCE if whole else 1
    with ExitStack() as held:
        with _queue:
            for _ in range(count):
                held.enter_context(_shares)
        yield


def convert(
    name: str, stream: IO[bytes], form: str, bounds: Bounds, output: IO[bytes]
) -> zipfile.ZipFile:
    """Convert a document into `output`, as the archive that `converters.result.save` describes."""
    with tempfile.TemporaryFile() as original:
        shutil.copyfileobj(stream, original)
        # Few documents need more than a share, and those are tried again alone.
        for whole in (False, True):
            with memory(whole=whole):
                share = limits.CONVERSION_MEMORY_BYTES // limits.CONVERSIONS_AT_ONCE
                attempt = bounds if whole else bounds._replace(memory_bytes=share)
                if _finished(name, form, attempt, original, output):
                    break
        else:
            raise CouncilError(f"{name} {TOO_COMPLEX}")
    archive = zipfile.ZipFile(output)
    if "problem" in archive.namelist():
        raise CouncilError(f"{name} {archive.read('problem').decode()}")
    limits.check_characters(json.loads(archive.read(INDEX))["characters"], bounds.characters)
    return archive


def _finished(name: str, form: str, bounds: Bounds, original: IO[bytes], output: IO[bytes]) -> bool:
    original.seek(0)
    output.seek(0)
    output.truncate()
    # -P keeps the current folder, whose files could shadow a library, off the import path.
    command = [sys.executable, "-P", "-m", converters.__name__, form, *map(str, bounds)]
    try:
        child = subprocess.run(
            command,
            stdin=original,
            stdout=output,
            stderr=subprocess.PIPE,
            timeout=bounds.seconds,
            check=False,
        )
    except subprocess.TimeoutExpired as error:
        raise CouncilError(f"{name} {TOO_COMPLEX}") from error
    if child.stderr:
        logger.info("Converting %s: %s", name, child.stderr[-500:].decode(errors="replace"))
    return child.returncode == 0
