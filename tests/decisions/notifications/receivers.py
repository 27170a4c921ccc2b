"""A real SMTP server and a real webhook receiver, both on loopback."""

import json
import socket
import ssl
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PASSWORD = "p@ss/word-of-mail"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Post:
    def __init__(self):
        self.mails, self.recipients, self.logins = [], [], []

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        self.recipients += envelope.rcpt_tos
        self.mails.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"

    def sign_in(self, server, session, envelope, mechanism, given):
        self.logins.append(given.login.decode())
        refusal = f"535 {given.password.decode()} is wrong"
        if given.password.decode() == PASSWORD:
            return AuthResult(success=True)
        return AuthResult(success=False, handled=False, message=refusal)


@contextmanager
def smtp_server(port=None, **options):
    post = Post()
    post.port = port or free_port()
    options = {"authenticator": post.sign_in, "server_hostname": "localhost", **options}
    controller = Controller(post, "127.0.0.1", post.port, **options)
    controller.start()
    try:
        yield post
    finally:
        controller.stop()


def tls_context(pem):
    """Returns a server's context for 127.0.0.1, and writes what a client must trust to `pem`."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=Tests")
    address = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(days=1))
        .add_extension(address, critical=False)
        .sign(key, hashes.SHA256())
    )
    as_text, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    secret = key.private_bytes(as_text, form, serialization.NoEncryption())
    pem.write_bytes(certificate.public_bytes(as_text) + secret)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    return context


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append((body, dict(self.headers)))
        self.server.answering.wait(60)
        with suppress(ConnectionError):
            self.send_response(self.server.status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    def log_message(self, *arguments):
        pass


class Hook(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/services/private-path"
        self.requests, self.status, self.answering = [], 200, threading.Event()
        self.answering.set()

    @property
    def bodies(self):
        return [json.loads(body) for body, _ in self.requests]

    @property
    def ids(self):
        return [headers["webhook-id"] for _, headers in self.requests]


@contextmanager
def hook_server():
    with Hook() as hook:
        threading.Thread(target=hook.serve_forever, args=(0.01,)).start()
        try:
            yield hook
        finally:
            hook.answering.set()
            hook.shutdown()
