"""Runs jobs in DuckDB's child process. One child waits a while for more, since starting is slow."""

import json
import logging
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, cast
from uuid import UUID

from councillib.documents import memory

logger = logging.getLogger(__name__)

IDLE_SECONDS = 10

_lock = threading.Lock()
# The child that waits, under the id of the database that it served. It serves no other.
_waiting: dict[UUID, tuple["subprocess.Popen[bytes]", threading.Timer]] = {}


def run(owner: UUID, job: dict[str, Any], seconds: int, memory_bytes: int) -> list[dict[str, Any]]:
    """Returns the results that the child gave before it finished, crashed or ran out of time."""
    child = _take(owner) or _start()
    jobs, lines = cast(IO[bytes], child.stdin), cast(IO[bytes], child.stdout)
    results, deadline = [], _later(seconds, child.kill)
    with suppress(BrokenPipeError):
        jobs.write(json.dumps({**job, "seconds": seconds, "memory": memory_bytes}).encode() + b"\n")
        jobs.flush()
    # An empty line says that it can take another job.
    while (line := lines.readline()).endswith(b"}\n"):
        results.append(json.loads(line))
    deadline.cancel()
    if line == b"\n":
        _keep(owner, child)
    else:
        _end(child)
    return results


def dismiss(owner: UUID) -> None:
    """Ends the child that waits for more work from this database, if there is one."""
    if child := _take(owner):
        _end(child)


def _make_room() -> None:
    for owner in list(_waiting):
        dismiss(owner)


memory.when_full.append(_make_room)


def _take(owner: UUID) -> "subprocess.Popen[bytes] | None":
    with _lock:
        if owner not in _waiting:
            return None
        child, timer = _waiting.pop(owner)
    timer.cancel()
    return child


def _keep(owner: UUID, child: "subprocess.Popen[bytes]") -> None:
    with _lock:
        displaced = list(_waiting.values())
        _waiting.clear()
        _waiting[owner] = child, _later(IDLE_SECONDS, lambda: dismiss(owner))
    for other, timer in displaced:
        timer.cancel()
        _end(other)


def _start() -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        [sys.executable, "-m", f"{__package__}.worker"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # Modules come from Council's own folder, and never from the one that is attached.
        cwd=Path(__file__).parents[3],
        # The child has no use for the keys in the environment.
        env={name: value for name, value in os.environ.items() if _is_needed(name)},
    )


def _end(child: "subprocess.Popen[bytes]") -> None:
    child.kill()
    if complaint := child.communicate()[1]:
        logger.info("DuckDB was stopped: %s", complaint[-500:])


def _later(seconds: float, action: Callable[[], object]) -> threading.Timer:
    timer = threading.Timer(seconds, action)
    timer.daemon = True
    timer.start()
    return timer


def _is_needed(variable: str) -> bool:
    return variable.startswith(("PYTHON", "LD_", "LC_")) or variable in (
        "HOME",
        "LANG",
        "SYSTEMROOT",
    )
