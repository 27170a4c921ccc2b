"""Git over HTTPS, against a server of the tests' own on the loopback address."""

import base64
import datetime
import os
import ssl
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from councillib.errors import CouncilError
from councilors import services
from councilors.storage import git as git_module
from councilors.storage import remotes
from tests.councilors.helpers import git, publish, replace_in, seated

# No resolver knows this name, so git reaches the server only through the pin.
HOST = "git.invalid"
TOKEN = "token-0123456789"


class Handler(SimpleHTTPRequestHandler):
    def do_POST(self):
        self.do_GET()

    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        if self.path.startswith("/private/"):
            self.serve_with_git()
        elif self.path.startswith("/slow"):
            self.server.finished.wait(10)
        elif self.path.startswith("/moved"):
            self.answer(302, "Location", self.path.replace("/moved", "/panel"))
        elif self.path.startswith("/locked"):
            self.answer(401, "WWW-Authenticate", 'Basic realm="git"')
        else:
            super().do_GET()

    def serve_with_git(self):
        """Git's own server, for whoever has the token."""
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        expected = base64.b64encode(f"me:{self.server.token}".encode()).decode()
        if self.headers["Authorization"] != f"Basic {expected}":
            return self.answer(401, "WWW-Authenticate", 'Basic realm="git"')
        path, _, query = self.path.removeprefix("/private").partition("?")
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": self.directory,
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "REMOTE_USER": "me",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
        }
        done = subprocess.run(
            ["git", "http-backend"], input=body, env=variables, capture_output=True, check=True
        )
        head, _, content = done.stdout.partition(b"\r\n\r\n")
        length = f"Content-Length: {len(content)}".encode()
        return self.wfile.write(b"\r\n".join([b"HTTP/1.0 200 OK", head, length, b"", content]))

    def answer(self, status, *header):
        self.send_response(status)
        self.send_header(*header)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *arguments):
        pass


def write_certificate(path):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string(f"CN={HOST}")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName(map(x509.DNSName, [HOST, "localhost"])), False)
        .sign(key, hashes.SHA256())
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    path.write_bytes(certificate.public_bytes(pem) + private)


@pytest.fixture
def server(remote, tmp_path, monkeypatch):
    git(remote, "update-server-info")
    write_certificate(tmp_path / "tls.pem")
    monkeypatch.setenv("GIT_SSL_CAINFO", str(tmp_path / "tls.pem"))
    monkeypatch.setenv("no_proxy", "localhost")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "tls.pem")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.requests, server.finished, server.token = [], threading.Event(), TOKEN
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.finished.set()
        server.shutdown()


@pytest.fixture
def public_url(server, monkeypatch):
    monkeypatch.setattr(remotes, "public_addresses", lambda host, port: ["127.0.0.1"])
    return f"https://{HOST}:{server.server_port}"


def test_a_members_clone_is_pinned_private_and_checked_again_at_each_sync(
    public_url, member, stranger, monkeypatch
):
    collection = services.add_collection(f"{public_url}/panel.git", member).collection
    assert seated("lawyer", member).name == "The Lawyer"
    assert "lawyer" not in map(str, services.library(stranger))

    def refuse(host, port):
        raise CouncilError("It is private now.")

    monkeypatch.setattr(remotes, "public_addresses", refuse)
    assert services.sync(collection, member).problem == "It is private now."


def test_a_member_gets_nothing_of_the_servers(public_url, server, member, own_account):
    (own_account / ".netrc").write_text(f"machine {HOST} login server password {TOKEN}\n")
    (own_account / ".gitconfig").write_text("[http]\nextraHeader = X-Server: secret\n")
    with pytest.raises(CouncilError, match="needs a sign-in"):
        services.add_collection(f"{public_url}/locked.git", member)
    [(_, headers)] = server.requests
    assert not {"Authorization", "X-Server"} & set(headers)


def test_a_members_repository_has_a_size_limit(public_url, member, home, monkeypatch):
    monkeypatch.setattr(git_module, "MAX_RESTRICTED_BYTES", 10_000)
    with pytest.raises(CouncilError, match="larger than"):
        services.add_collection(f"{public_url}/panel.git", member)
    assert not list(home.glob("library/git/*"))


def test_a_member_is_not_redirected(public_url, server, member):
    with pytest.raises(CouncilError, match="302"):
        services.add_collection(f"{public_url}/moved.git", member)
    assert len(server.requests) == 1


def test_a_member_cannot_name_a_path_or_a_private_address(server, member, team, remote):
    local = f"127.0.0.1:{server.server_port}"
    unclear = [f"http://{local}/a", f"ssh://{local}/a", f"https://a.invalid\\@{local}/a"]
    for location in [str(team), str(remote), remote.as_uri(), *unclear]:
        with pytest.raises(CouncilError, match="Only staff"):
            services.add_collection(location, member)
    with pytest.raises(CouncilError, match="private or local"):
        services.add_collection(f"https://{local}/panel.git", member)
    assert server.requests == []


def test_a_token_is_never_stored_in_the_database_or_shown(server):
    place = f"localhost:{server.server_port}"
    collection = services.add_collection(f"https://me:{TOKEN}@{place}/panel.git", None).collection
    assert collection.location == f"https://{place}/panel.git"
    for url in (f"https://{TOKEN}@{place}/locked.git", f"https://{place}/absent?key={TOKEN}"):
        with pytest.raises(CouncilError, match="git clone failed") as raised:
            services.add_collection(url, None)
        assert TOKEN not in str(raised.value)


def test_git_has_a_time_limit(server, monkeypatch):
    monkeypatch.setattr(git_module, "TIME_LIMIT", 0.3)
    with pytest.raises(CouncilError, match="did not finish"):
        services.add_collection(f"https://localhost:{server.server_port}/slow.git", None)


@pytest.fixture(params=["member", "staff"])
def private(request, server, public_url, owner, member):
    """A person, and the private repository's URL with `{}` for its token."""
    host, user = (HOST, member) if request.param == "member" else ("localhost", owner)
    return user, f"https://me:{{}}@{host}:{server.server_port}/private/panel.git"


def test_a_private_repository_is_cloned_merged_and_pushed_with_a_token(private, team, home, client):
    user, url = private
    client.force_login(user)
    page = client.post("/councilors/sources/", {"location": url.format(TOKEN)}).url
    lawyer = services.find("lawyer", user)
    services.update_fields(lawyer, user, {"name": "Counsel"}, version=None)
    replace_in(team / "lawyer/ABOUT.md", "small print", "fine print")
    publish(team)

    shown = client.post(page, {"push": ""}, follow=True).text
    assert "merged, committed, pushed" in shown
    assert TOKEN not in shown
    git(team, "pull")
    persona = seated(team / "lawyer")
    assert (persona.name, persona.description) == ("Counsel", "Reads the fine print")
    kept = [
        path for path in home.rglob("*") if path.is_file() and TOKEN.encode() in path.read_bytes()
    ]
    assert kept == [lawyer.collection.path / ".git/config"]


def test_a_token_is_replaced_only_by_one_that_works(private, server):
    user, url = private
    collection = services.add_collection(url.format(TOKEN), user).collection
    with pytest.raises(CouncilError, match="needs a sign-in"):
        services.add_collection(url.format("mistyped"), user)
    assert not services.sync(collection, user).problem

    server.token = "token-renewed"
    assert "needs a sign-in" in services.sync(collection, user).problem
    services.add_collection(url.format(server.token), user)
    assert not services.sync(collection, user).problem
