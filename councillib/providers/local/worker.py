"""Owns the one child process, and gives it the calls of every event loop, one at a time."""

import json
import os
import queue
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from councillib.providers.contract import ProviderError
from councillib.providers.local import files, memory, weights
from councillib.text import printable

IDLE_SECONDS = 300

Event = Mapping[str, Any] | Exception


@dataclass(eq=False)
class Job:
    model: str
    folder: Path
    call: Mapping[str, Any]
    deliver: Callable[[Event], None]
    cancelled: bool = False


class Child:
    def __init__(self, *arguments: object) -> None:
        self.log = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [sys.executable, "-P", memory.CHILD_SCRIPT, *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            env={**os.environ, "HF_HUB_OFFLINE": "1", "RUST_LOG": "error", "RUST_BACKTRACE": "0"},
        )

    def send(self, call: Mapping[str, Any]) -> None:
        assert self.process.stdin
        # If the child has gone, `receive` says why.
        with suppress(OSError):
            self.process.stdin.write(json.dumps(call).encode() + b"\n")
            self.process.stdin.flush()

    def receive(self) -> Mapping[str, Any]:
        assert self.process.stdout
        line = self.process.stdout.readline()
        if not line.endswith(b"\n"):
            raise self.failure()
        event: Mapping[str, Any] = json.loads(line)
        return event

    def failure(self) -> ProviderError:
        if self.process.wait() != 1:
            return ProviderError(
                "cut",
                "The built-in model's process was ended, perhaps for lack of memory. "
                "The next call starts a new one.",
            )
        self.log.seek(0)
        cause = self.log.read().decode(errors="replace").strip().rpartition("\n")[2]
        return ProviderError(
            "rejected",
            f"The built-in model failed: {printable(cause[:300])}. "
            "If that happens again, choose another model or backend.",
        )

    def end(self) -> None:
        self.process.kill()
        # Leaving the blocks closes the files and reaps the process.
        with suppress(OSError), self.log, self.process:
            pass


class Worker:
    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[Job] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._running: Job | None = None
        self._child: Child | None = None
        self._loaded: Path | None = None

    def submit(self, job: Job) -> None:
        with self._lock:
            if self._thread is None:
                # On Linux a child dies with the thread that started it, so this one never ends.
                self._thread = threading.Thread(target=self._work, name="local-model", daemon=True)
                self._thread.start()
        self._jobs.put(job)

    def cancel(self, job: Job) -> None:
        """Ends the child: nothing else interrupts the reading of a prompt, and loading is quick."""
        with self._lock:
            job.cancelled = True
            if self._running is job and self._child:
                self._child.process.kill()

    def _work(self) -> None:
        while True:
            try:
                job = self._jobs.get(timeout=IDLE_SECONDS)
            except queue.Empty:
                self._unload()
                continue
            with self._lock:
                if job.cancelled:
                    continue
                self._running = job
            outcome = self._attempt(job)
            with self._lock:
                self._running = None
                spoilt = job.cancelled or isinstance(outcome, Exception)
            if spoilt:
                self._unload()
            job.deliver(outcome)

    def _attempt(self, job: Job) -> Event:
        try:
            child = self._child_for(job)
            child.send(job.call)
            while "text" in (event := child.receive()):
                job.deliver(event)
        except Exception as error:
            return error
        return event

    def _child_for(self, job: Job) -> Child:
        if self._child and self._loaded == job.folder and self._child.process.poll() is None:
            return self._child
        self._unload()
        weights.check_can_run(job.model)
        copy = files.compressed_copy(job.folder)
        if not copy.exists():
            compressor = self._start(job, "compress", job.folder, copy)
            if compressor.process.wait() != 0:
                raise compressor.failure()
            self._unload()
        child = self._start(job, "serve", copy, memory.prompts_to_keep(files.size_of(job.folder)))
        self._loaded = job.folder
        return child

    def _start(self, job: Job, *arguments: object) -> Child:
        child = Child(*arguments)
        with self._lock:
            self._child = child
            if job.cancelled:
                child.process.kill()
        return child

    def _unload(self) -> None:
        with self._lock:
            child, self._child, self._loaded = self._child, None, None
        if child:
            child.end()


WORKER = Worker()
