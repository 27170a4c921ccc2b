import pytest

from tests.loopback import Loopback


@pytest.fixture(scope="session")
def loopback_server():
    server = Loopback()
    yield server
    server.close()


@pytest.fixture
def loopback(loopback_server, home, monkeypatch):
    """The provider stand-in, with no calls and no script. See the package's docstring."""

    def use(*backends):
        for name, value in loopback_server.environment(*backends).items():
            monkeypatch.setenv(name, value)

    loopback_server.reset()
    loopback_server.use = use
    use()
    yield loopback_server
    loopback_server.release()
