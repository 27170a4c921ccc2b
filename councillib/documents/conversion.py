"""Running converters in child processes."""

import json
import logging
import shutil
import subprocess
import sys
import tempfile
import zipfile
from typing import IO

from councillib.documents import converters, limits, memory
from councillib.documents.converters.result import INDEX, TOO_COMPLEX, Bounds
from councillib.errors import CouncilError

logger = logging.getLogger(__name__)


def convert(
    name: str, stream: IO[bytes], form: str, bounds: Bounds, output: IO[bytes]
) -> zipfile.ZipFile:
    """Convert a document into `output`, as the archive that `converters.result.save` describes."""
    with tempfile.TemporaryFile() as original:
        shutil.copyfileobj(stream, original)
        # Few documents need more than a share, and those are tried again alone.
        for whole in (False, True):
            with memory.reserved(whole=whole) as share:
                attempt = bounds if whole else bounds._replace(memory_bytes=share)
                if _finished(name, form, attempt, original, output):
                    break
        else:
            raise CouncilError(f"{name} {TOO_COMPLEX}")
    archive = zipfile.ZipFile(output)
    if "problem" in archive.namelist():
        raise CouncilError(f"{name} {archive.read('problem').decode()}")
    limits.check_text(json.loads(archive.read(INDEX))["characters"], bounds.characters)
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
