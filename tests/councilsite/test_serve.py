import re
import signal
import socket
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from councilsite.management.commands.serve import Command


def read_until(process, pattern):
    for line in process.stdout:
        if match := re.search(pattern, line):
            return match[1]
    pytest.fail(process.stderr.read())


def get(port, path, **headers):
    connection = HTTPConnection("127.0.0.1", int(port), timeout=30)
    connection.request("GET", path, headers=headers)
    response = connection.getresponse()
    connection.close()
    return response


@pytest.mark.slow
def test_first_run_second_server_and_sigterm(start_council, run_council, home):
    server = start_council("serve", "--port=0")
    link = urlsplit(read_until(server, r"(http://\S+token=\S+)"))
    assert get(link.port, "/healthz").status == 200
    assert get(link.port, "/static/council.css").status == 200
    onward = get(link.port, f"{link.path}?{link.query}").getheader("Location")
    assert urlsplit(onward).path == link.path
    assert link.query not in onward
    assert get(link.port, f"{link.path}?{link.query}", Host="unknown.test").status == 400

    second = run_council("serve", "--port=0")
    assert (second.returncode, "already serving" in second.stderr) == (2, True)

    server.terminate()
    assert server.communicate(timeout=30)[1] == ""
    assert server.returncode == 0
    log = (home / "council.log").read_text()
    assert "unknown.test" in log
    assert link.query.removeprefix("token=") not in log


@pytest.mark.slow
@pytest.mark.parametrize("command", ["serve", "runserver"])
def test_a_busy_port_is_refused(run_council, command):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        result = run_council(command, f"--port={busy.getsockname()[1]}")
    assert (result.returncode, result.stdout) == (2, "")
    assert "is in use" in result.stderr


@pytest.mark.slow
def test_behind_https_and_ctrl_c(start_council):
    server = start_council("serve", "--port=0", COUNCIL_URL="https://council.test")
    port = read_until(server, r"Listening on 127.0.0.1:(\d+)")
    assert read_until(server, r"(\S+)/accounts/setup/") == "https://council.test"
    assert get(port, "/healthz").status == 200
    assert get(port, "/").getheader("Location") == "https://council.test/"
    proxied = {"Host": "council.test", "X-Forwarded-Proto": "https"}
    page = get(port, "/accounts/sign-in/", **proxied)
    assert page.getheader("Strict-Transport-Security") == "max-age=31536000"
    assert "Secure" in page.getheader("Set-Cookie")
    server.send_signal(signal.SIGINT)
    assert server.wait(timeout=30) == 0


def test_listening_everywhere_without_an_address_says_what_to_set(capsys):
    Command().announce("0.0.0.0", 8000, setup=None)
    output, errors = capsys.readouterr()
    assert "http://localhost:8000/" in output
    assert "one-time link" not in output
    assert "set COUNCIL_URL" in errors
