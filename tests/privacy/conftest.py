"""Two servers: `loopback` is this machine's Ollama, and `vendor` stands for everyone outside."""

import pytest
from django.contrib.auth.models import Group

from councillib.providers import hosting
from settings_app import privacy
from settings_app.models import Connection
from tests.loopback import Loopback

VENDORS = ("anthropic", "openai", "google")


class Vendor(Loopback):
    """Counts connections, so that a listing, a refused request or a single byte shows too."""

    def reset(self):
        super().reset()
        self.connections = 0

    async def _listen(self, port):
        url = await super()._listen(port)
        server = self._runner.server
        accept = server.connection_made

        def count(handler, transport):
            self.connections += 1
            accept(handler, transport)

        server.connection_made = count
        return url

    @property
    def host(self):
        return self.url.removeprefix("http://")


@pytest.fixture(scope="session")
def vendor_server():
    server = Vendor()
    yield server
    server.close()


@pytest.fixture(autouse=True)
def vendor(db, vendor_server, loopback, monkeypatch):
    vendor_server.reset()
    loopback.use("ollama")
    for name, value in vendor_server.environment(*VENDORS).items():
        monkeypatch.setenv(name, value)
    Connection.objects.create(name="router", base_url=f"{vendor_server.url}/v1")
    monkeypatch.setattr(hosting, "forwarded", set())
    monkeypatch.setattr("discussions.engine.runner.BEAT_SECONDS", 0.02)
    yield vendor_server
    vendor_server.release()


def rule(*people, local_only=False, backends=()):
    """Puts the people in a new group that has this rule. With none, it is the site's."""
    group = Group.objects.create(name=f"Group {Group.objects.count()}") if people else None
    for person in people:
        person.groups.add(group)
    return privacy.set_rule(None, group, local_only=local_only, backends=backends)


def backends_of(discussion):
    return set(discussion.turns.exclude(backend="").values_list("backend", flat=True))
