from contextlib import closing

import pytest

from tests.tool_servers.server import Web
from tool_servers import services
from tool_servers.models import Server


@pytest.fixture
def web(tmp_path):
    with closing(Web(tmp_path)) as web:
        yield web


def connect(name="wiki", secrets=None, **fields):
    """Adds a server for everyone, with every tool on that can be."""
    server = Server(name=name, **{"who": "everyone", **fields})
    server.set_secrets(secrets or {})
    server.save()
    services.refresh(server)
    assert server.problem == ""
    services.switch(server, server.tools.filter(problem=""), on=True)
    return server


@pytest.fixture
def wiki(db, web):
    return connect(url=web.url)


@pytest.fixture
def staff(django_user_model, owner):
    return django_user_model.objects.create_user("staff", is_staff=True)
