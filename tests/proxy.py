"""A TCP proxy on 127.0.0.1 that cuts connections where a test says."""

import socket
import threading
from contextlib import suppress
from dataclasses import dataclass


@dataclass
class Cut:
    """Ends one connection, once it has carried a request that holds `request`.

    It is cut where `sent` appears on the way in, or `answered` on the way back. The end of that
    marker, and all after it, is lost.
    """

    request: bytes
    sent: bytes | None = None
    answered: bytes | None = None
    # Runs just before the cut.
    then: object = None


class Proxy:
    def __init__(self, port):
        self._port, self._listener = port, socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        # Each is used once, in order.
        self.cuts = []
        self.sent, self.answered = bytearray(), bytearray()
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        with client, suppress(OSError), socket.create_connection(("127.0.0.1", self._port)) as site:
            seen = {"sent": bytearray(), "answered": bytearray()}
            back = threading.Thread(target=self._pump, args=[site, client, "answered", seen])
            back.daemon = True
            back.start()
            self._pump(client, site, "sent", seen)
            back.join(10)

    def _pump(self, source, sink, way, seen):
        with suppress(OSError):
            while chunk := source.recv(65_536):
                if way == "sent" and seen["answered"]:
                    # The next request on a connection that was kept.
                    seen["sent"].clear()
                    seen["answered"].clear()
                before = len(seen[way])
                seen[way] += chunk
                getattr(self, way).extend(chunk)
                cut = self.cuts[0] if self.cuts else None
                marker = cut and cut.request in seen["sent"] and getattr(cut, way)
                if marker and (at := seen[way].find(marker)) >= 0:
                    self.cuts.pop(0)
                    sink.sendall(seen[way][before : at + len(marker) // 2])
                    if cut.then:
                        cut.then()
                    break
                sink.sendall(chunk)
        for each in (source, sink):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
