import gc
import os
import socket

import pytest
from hypothesis import settings as hypothesis_settings

from councillib import tuning

pytest_plugins = ["tests.loopback.fixtures"]

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")

PROVIDER_VARIABLES = ("ANTHROPIC_", "OPENAI_", "GOOGLE_", "GEMINI_", "OLLAMA_")


@pytest.fixture(scope="module", autouse=True)
def _little_to_collect():
    """Searching pytest's and the SDKs' objects for garbage would take a tenth of the time."""
    gc.collect()
    tuning.collect_garbage_seldom()


@pytest.fixture(scope="session")
def dead_url():
    """A loopback address that refuses connections: its port is ours, and never listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture(autouse=True)
def home(tmp_path_factory, settings, monkeypatch, dead_url):
    """Gives each test an empty home and working folder, no key, and no way to a real provider."""
    for name in list(os.environ):
        if name.startswith(PROVIDER_VARIABLES):
            monkeypatch.delenv(name)
    for name in ("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "OLLAMA_HOST"):
        monkeypatch.setenv(name, dead_url)
    settings.COUNCIL_HOME = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("COUNCIL_HOME", str(settings.COUNCIL_HOME))
    monkeypatch.chdir(tmp_path_factory.mktemp("work"))
    return settings.COUNCIL_HOME


@pytest.fixture
def owner(django_user_model):
    return django_user_model.objects.create_superuser("owner", password="owner-password")


@pytest.fixture
def member(django_user_model, owner):
    return django_user_model.objects.create_user("member", password="member-password")


@pytest.fixture
def stranger(django_user_model, owner):
    return django_user_model.objects.create_user("stranger", password="stranger-password")
