import asyncio

import pytest
from asgiref.testing import ApplicationCommunicator

from councilsite.asgi import application
from councilsite.origins import SameOriginOnly


def first_reply(app, scope, event):
    async def exchange():
        communicator = ApplicationCommunicator(app, {"query_string": b"", "headers": [], **scope})
        await communicator.send_input({"type": event})
        return await communicator.receive_output(timeout=10)

    return asyncio.run(exchange())


def is_admitted(origin, host):
    async def accept(scope, receive, send):
        await send({"type": "websocket.accept"})

    headers = [(b"host", host.encode()), *([(b"origin", origin.encode())] if origin else [])]
    scope = {"type": "websocket", "path": "/", "headers": headers}
    reply = first_reply(SameOriginOnly(accept), scope, "websocket.connect")
    return reply["type"] == "websocket.accept"


@pytest.mark.parametrize("name", ["council.css", "admin/css/base.css", "django_htmx/htmx-2.min.js"])
def test_static_files_need_no_collecting(name):
    scope = {"type": "http", "method": "HEAD", "path": f"/static/{name}"}
    assert first_reply(application, scope, "http.request")["status"] == 200


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(
    ("origin", "host", "admitted"),
    [
        ("http://localhost:8000", "localhost:8000", True),
        ("http://[::1]:8000", "[::1]:8000", True),
        ("http://localhost:3000", "localhost:8000", False),
        ("http://other.test", "localhost:8000", False),
        ("http://other.test:8000", "other.test:8000", False),
        ("null", "localhost:8000", False),
        (None, "localhost:8000", False),
    ],
)
def test_sockets_open_from_our_own_pages_only(origin, host, admitted):
    assert is_admitted(origin, host) is admitted


@pytest.mark.django_db(transaction=True)
def test_behind_https_only_the_sites_address_opens_sockets(settings):
    settings.ALLOWED_HOSTS = ["council.test"]
    settings.CSRF_TRUSTED_ORIGINS = ["https://council.test"]
    settings.SECURE_SSL_REDIRECT = True
    assert is_admitted("https://council.test", "127.0.0.1:8000")
    assert not is_admitted("http://council.test", "council.test")
