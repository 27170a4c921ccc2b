"""Daphne, with the start-up and shutdown step that it lacks. Importing this installs a reactor."""

import asyncio
import errno
import threading
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from typing import Any

from daphne.server import Server, reactor, twisted_loop
from twisted.internet.defer import Deferred

from councillib import tuning
from councillib.errors import CouncilError
from councilsite import request_bodies

# Well inside the minute of silence after which proxies drop a socket.
PING_SECONDS = 20
# Daphne's 5 would turn away a crowd that arrives at a busy server, only for it to come again.
HANDSHAKE_SECONDS = 20

Lifespan = Callable[[int], AbstractAsyncContextManager[None]]


class SiteServer(Server):  # type: ignore[misc]
    """Serves while inside `lifespan(port)`, which runs on the same event loop as the site."""

    def __init__(self, application: Any, host: str, port: int, lifespan: Lifespan) -> None:
        interface = host.replace(":", r"\:")
        super().__init__(
            self._once_started,
            endpoints=[f"tcp:port={port}:interface={interface}:backlog=1024"],
            signal_handlers=threading.current_thread() is threading.main_thread(),
            ping_interval=PING_SECONDS,
            websocket_handshake_timeout=HANDSHAKE_SECONDS,
            ready_callable=self._begin_lifespan,
            server_name="council",
        )
        self._site, self._lifespan = application, lifespan
        self._host, self._port = host, port
        self._started, self._stopping = asyncio.Event(), asyncio.Event()

    def serve(self) -> None:
        """Returns after SIGTERM, Ctrl-C or `stop`, and raises whatever else ended it."""
        tuning.share_one_heap()
        tuning.switch_threads_often()
        self.run()
        if self.abort_start:
            raise CouncilError(self._why_not_listening())
        self._life.result()

    def stop_from_another_thread(self) -> None:
        reactor.callFromThread(self.stop)

    def listen_success(self, port: Any) -> None:
        self._listener = port

    def listen_error(self, failure: Any) -> None:
        self._listen_error: OSError = failure.value.socketError
        self.stop()

    def protocol_connected(self, protocol: Any) -> None:
        request_bodies.leave_unparsed(protocol)
        super().protocol_connected(protocol)

    def create_application(self, protocol: Any, scope: dict[str, Any]) -> Any:
        if scope["type"] == "http":
            scope["body_file"] = request_bodies.take(protocol)
        return super().create_application(protocol, scope)

    def kill_all_applications(self) -> Any:
        # Daphne's own method fails on a connection that has outlived its application.
        for details in self.connections.values():
            if "application_instance" not in details:
                details["application_instance"] = twisted_loop.create_task(asyncio.sleep(0))
        return super().kill_all_applications()

    def _why_not_listening(self) -> str:
        if self._listen_error.errno == errno.EADDRINUSE:
            return f"Port {self._port} is in use. Stop what uses it, or choose another with --port."
        return (
            f"Cannot listen on {self._host}, port {self._port}: {self._listen_error.strerror}. "
            "Check --host and --port."
        )

    async def _once_started(self, scope: Any, receive: Any, send: Any) -> None:
        await self._started.wait()
        if body := scope.pop("body_file", None):
            receive = request_bodies.read_first(body, receive)
        await self._site(scope, receive, send)

    def _begin_lifespan(self) -> None:
        self._life = twisted_loop.create_task(self._live())
        reactor.addSystemEventTrigger("before", "shutdown", self._end_lifespan)

    async def _live(self) -> None:
        try:
            async with self._lifespan(self._listener.getHost().port):
                self._started.set()
                await self._stopping.wait()
        finally:
            if not self._stopping.is_set():
                reactor.callWhenRunning(self.stop)

    def _end_lifespan(self) -> Deferred[Any]:
        self._listener.stopListening()
        self._stopping.set()
        return Deferred.fromFuture(twisted_loop.create_task(asyncio.wait([self._life])))
