import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from councillib import client
from councillib.client import Server, UnreachableError
from councillib.errors import CouncilError


@pytest.fixture
def stub(monkeypatch):
    """A server that gives its `answers` in turn, and the last for ever."""
    monkeypatch.setattr(client, "FIRST_PAUSE", 0)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            http.requests.append((self.path, self.headers))
            status, body, headers = http.answers.pop(0) if http.answers[1:] else http.answers[0]
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        http.requests, http.client = [], Server(f"http://127.0.0.1:{http.server_port}", "secret")
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        yield http
        http.shutdown()


def configured(monkeypatch, address, token="secret"):
    monkeypatch.setenv("COUNCIL_SERVER", address)
    monkeypatch.setenv("COUNCIL_TOKEN", token)
    return Server.from_environment()


def test_empty_variables_mean_no_server(monkeypatch):
    assert configured(monkeypatch, "", "") is None


@pytest.mark.parametrize("url", ["https://a.test", "http://localhost:8000", "http://[::1]:8000"])
@pytest.mark.parametrize("tail", ["", "/", "/api/v1/"])
def test_an_address_is_the_sites_root(monkeypatch, url, tail):
    assert configured(monkeypatch, url + tail).url == url


@pytest.mark.parametrize(
    ("address", "token", "named"),
    [
        ("", "secret", "COUNCIL_SERVER is not"),
        ("https://a.test", "", "COUNCIL_TOKEN is not"),
        ("https://a.test", "sec ret", "stray"),
        ("http://a.test", "secret", "show the token"),
        ("http://127.0.0.1.a.test", "secret", "show the token"),
        ("http://localhost@a.test", "secret", "not a server's address"),
        ("https://a.test:port", "secret", "not a server's address"),
        ("a.test", "secret", "not a server's address"),
    ],
)
def test_wrong_variables_are_named(monkeypatch, address, token, named):
    with pytest.raises(CouncilError, match=named):
        configured(monkeypatch, address, token)


@pytest.mark.parametrize(
    ("answer", "named"),
    [
        ((401, {"code": "unauthorized", "detail": ""}, {}), "does not accept COUNCIL_TOKEN"),
        ((404, {"code": "not_found", "detail": ""}, {}), "Have it upgraded"),
        ((200, {"protocol": 99, "version": "9.0"}, {}), "Install its version, 9.0"),
        ((200, "<html>", {}), "does not answer as Council does"),
        ((200, [], {}), "does not answer as Council does"),
        ((404, "<html>", {}), "does not answer as Council does"),
        ((307, "", {"Location": "/elsewhere"}), "redirects to /elsewhere"),
    ],
)
def test_a_wrong_server_is_named_after_one_request(stub, answer, named):
    stub.answers = [answer]
    with pytest.raises(CouncilError, match=named):
        stub.client.check()
    assert len(stub.requests) == 1


def test_a_server_that_is_not_there_is_not_waited_for(dead_url):
    with pytest.raises(UnreachableError, match="Check COUNCIL_SERVER"):
        Server(dead_url, "secret").check()


def test_a_missing_certificate_file_is_named(monkeypatch, dead_url):
    monkeypatch.setenv("SSL_CERT_FILE", "missing.pem")
    with pytest.raises(CouncilError, match="Check SSL_CERT_FILE"):
        Server(dead_url.replace("http:", "https:"), "secret").check()


def test_plain_http_goes_through_no_proxy(stub, monkeypatch, dead_url):
    monkeypatch.setenv("http_proxy", dead_url)
    monkeypatch.setenv("no_proxy", "")
    stub.answers = [(200, {"protocol": client.PROTOCOL}, {})]
    stub.client.check()
    assert stub.requests[0][1]["Authorization"] == "Bearer secret"


def test_an_outage_is_told_once_and_given_up_in_the_end(stub, monkeypatch):
    told = []
    stub.client.on_drop = told.append
    stub.answers = [(502, "", {}), (503, "", {}), (200, 1, {}), (502, "", {})]
    assert (stub.client.json("GET", "/"), len(told)) == (1, 1)
    monkeypatch.setattr(client, "PATIENCE_SECONDS", 0)
    with pytest.raises(UnreachableError):
        stub.client.json("GET", "/")


def test_a_stream_goes_on_from_its_last_whole_event(stub):
    kind = {"Content-Type": "text/event-stream"}
    stub.answers = [
        (200, ': here\n\nid: 1\nevent: a\ndata: {}\n\nid: 2\nevent: b\ndata: {"cut', kind),
        (200, "event: b\ndata: {}\n\nevent: end\ndata: {}\n\n", kind),
    ]
    assert [event.name for event in stub.client.events("/")] == ["a", "b", "end"]
    assert [headers["Last-Event-ID"] for _, headers in stub.requests] == [None, "1"]


def test_an_event_may_be_of_any_length(stub):
    data = {"text": "a" * 2_000_000}
    body = f"event: end\ndata: {json.dumps(data)}\n\n"
    stub.answers = [(200, body, {"Content-Type": "text/event-stream"})]
    assert [event.data for event in stub.client.events("/")] == [data]


def test_a_list_that_grows_between_pages_repeats_nothing(stub):
    pages = [(3, ["a", "b"]), (4, ["b", "c"])]
    stub.answers = [(200, {"count": n, "items": [{"id": i} for i in ids]}, {}) for n, ids in pages]
    assert stub.client.items("/", 1_000) == ([{"id": "a"}, {"id": "b"}, {"id": "c"}], False)
