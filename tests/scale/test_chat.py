"""A chat client's request on one server, and its retry on another."""

import json
import socket

import pytest

from tests.loopback import Answer
from tests.scale.servers import eventually

pytestmark = pytest.mark.slow

BODY = json.dumps(
    {
        "model": "council/debate",
        "messages": [{"role": "user", "content": "Ship it?"}],
        "council": {"councilors": ["critic"], "rounds": 1, "summary": False},
    }
)
# More than a process has connections to the database.
CROWD = 40


def test_the_run_stops_when_the_last_client_of_either_server_has_gone(cluster, loopback):
    def ask(site):
        connection = cluster.enter_context(socket.create_connection(("127.0.0.1", site.port), 60))
        connection.sendall(
            f"POST /openai/v1/chat/completions HTTP/1.1\r\nHost: localhost\r\n"
            f"Authorization: Bearer {cluster.tokens['owner']}\r\n"
            f"Content-Length: {len(BODY)}\r\n\r\n{BODY}".encode()
        )
        return connection

    def requests(state):
        return len(cluster.query("SELECT 1 FROM chat_chatrequest WHERE state = %s", state))

    loopback.script = lambda call: Answer(hold_after=2)
    one, other = cluster.start("serve-one", "serve-other")
    *crowd, last = [*(ask(one) for _ in range(CROWD)), ask(other)]
    eventually(lambda: loopback.calls and requests("waiting") == CROWD + 1)
    for connection in crowd:
        connection.close()
    eventually(lambda: requests("left") == CROWD)
    assert cluster.statuses() == ["running"]
    last.close()
    eventually(lambda: cluster.statuses() == ["stopped"])
    loopback.release()
    assert ask(one).makefile().readline() == "HTTP/1.1 200 OK\n"
    assert cluster.statuses() == ["complete"]
    assert "Traceback" not in one.log
