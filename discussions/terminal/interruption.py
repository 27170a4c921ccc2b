"""Ctrl-C and `kill`, for a command whose discussion runs on a server and would go on without it."""

import signal
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any


class Interruption:
    """The first signal has the discussion stopped, and a second ends the command at once."""

    def __init__(self) -> None:
        self.has_come = False
        self._action: Callable[[], None] = lambda: None
        self._before: dict[int, Any] = {}

    def catch(self, action: Callable[[], None]) -> None:
        """Has `action` run on a thread at the signal, or now if that has come already."""
        self._action = action
        if self.has_come:
            self._act()
        if not self._before and threading.current_thread() is threading.main_thread():
            numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
            # `nohup` and a shell's `&` ignore some.
            heeded = [each for each in numbers if signal.getsignal(each) != signal.SIG_IGN]
            self._before = {number: signal.signal(number, self._hear) for number in heeded}

    def release(self) -> None:
        while self._before:
            signal.signal(*self._before.popitem())

    def _hear(self, number: int, frame: FrameType | None) -> None:
        if not self.has_come:
            self.has_come = True
            self._act()
        # A closing terminal sends several.
        elif number != signal.SIGHUP:
            raise KeyboardInterrupt

    def _act(self) -> None:
        threading.Thread(target=self._action, daemon=True).start()
