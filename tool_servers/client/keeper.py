"""Runs a server's command, bounds what it writes, and ends every process that it started.

    python keeper.py MOST_BYTES PROGRAM [ARGUMENT…]

It relays standard input and output. When the input ends, even because Council was killed, so does
the server. Its standard error gets one line of JSON: why it ended, and the server's last words.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, cast

import psutil

PR_SET_CHILD_SUBREAPER = 36
MESSAGES_A_REQUEST = 1_000
LAST_WORDS_BYTES = 4_000
# In seconds: for the server to leave by itself, and then to obey each signal.
LEAVING, OBEYING = 0.3, 0.6


class Keeper:
    def __init__(self, most_bytes: int, command: list[str], folder: str) -> None:
        pipe = subprocess.PIPE
        self._server = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, cwd=folder)
        self._most_bytes = most_bytes
        # What it may still write. Each request adds to both.
        self._bytes, self._messages = most_bytes, MESSAGES_A_REQUEST
        # A server that has stopped reading must not hide the end of the input.
        self._requests: SimpleQueue[bytes] = SimpleQueue()
        self._over = threading.Event()
        self._why, self._last_words = "ended", b""

    def run(self) -> None:
        signal.signal(signal.SIGTERM, lambda *_: self._over.set())
        for job in (self._hear_requests, self._pass_requests):
            _start(job)
        answers, log = _start(self._pass_answers), _start(self._hear_log)
        while not self._over.wait(0.2) and self._server.poll() is None:
            pass
        answers.join(LEAVING)
        _end_descendants()
        log.join(LEAVING)
        _report(self._why, self._last_words.decode(errors="replace"))

    def _hear_requests(self) -> None:
        with suppress(OSError):
            for line in sys.stdin.buffer:
                if b'"method"' in line:
                    self._bytes += self._most_bytes
                    self._messages += MESSAGES_A_REQUEST
                self._requests.put(line)
        self._requests.put(b"")
        self._over.set()

    def _pass_requests(self) -> None:
        with suppress(OSError), cast(IO[bytes], self._server.stdin) as pipe:
            while line := self._requests.get():
                pipe.write(line)
                pipe.flush()

    def _pass_answers(self) -> None:
        pipe = cast(IO[bytes], self._server.stdout)
        with suppress(OSError):
            while (line := pipe.readline(self._most_bytes + 1)) and self._has_room(line):
                # Many servers print a banner too.
                if line.lstrip().startswith(b"{") and b'"jsonrpc"' in line:
                    self._messages -= 1
                    sys.stdout.buffer.write(line)
                    sys.stdout.buffer.flush()
        self._over.set()

    def _hear_log(self) -> None:
        pipe = cast(IO[bytes], self._server.stderr)
        while (chunk := os.read(pipe.fileno(), 65_536)) and self._has_room(chunk):
            self._last_words = (self._last_words + chunk)[-LAST_WORDS_BYTES:]

    def _has_room(self, written: bytes) -> bool:
        size = len(written)
        self._bytes -= size
        if size > self._most_bytes or self._bytes < 0 or self._messages <= 0:
            self._why = "flooded"
            self._over.set()
        return self._why != "flooded"


def _start(job: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=job, daemon=True)
    thread.start()
    return thread


def _end_descendants() -> None:
    me = psutil.Process()
    # Twice, for any that were started while the first were being killed.
    for number in (signal.SIGTERM, signal.SIGKILL, signal.SIGKILL):
        if not (left := me.children(recursive=True)):
            return
        for each in left:
            with suppress(psutil.Error):
                each.send_signal(number)
        psutil.wait_procs(left, timeout=OBEYING)


def _report(why: str, last_words: str) -> None:
    print(json.dumps([why, last_words]), file=sys.stderr, flush=True)


def main() -> None:
    if sys.platform == "linux":
        import ctypes

        # A process whose parent has gone becomes this one's child, so even a daemon is found.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    # Not Council's working folder, where a server might load a .env file with the site's keys.
    with tempfile.TemporaryDirectory(prefix="council-tool-", ignore_cleanup_errors=True) as folder:
        try:
            keeper = Keeper(int(sys.argv[1]), sys.argv[2:], folder)
        except OSError as error:
            _report("unstarted", str(error))
        else:
            keeper.run()


if __name__ == "__main__":
    try:
        main()
    finally:
        # Takes any orphan that is still in its group, and waits for no thread.
        if os.getpgrp() == os.getpid():
            os.killpg(0, signal.SIGKILL)
        os._exit(0)
