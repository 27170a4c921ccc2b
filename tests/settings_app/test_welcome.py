import threading
from pathlib import Path

import pytest
from django.urls import reverse_lazy

from councillib.providers.local import weights
from settings_app.backends.catalog import Backends
from settings_app.backends.download import latest_download
from settings_app.keys.keyring import save_key
from settings_app.models import ApiKey, Connection
from settings_app.preferences import preferences
from tests.loopback import Answer
from tests.website import website

WELCOME = reverse_lazy("settings_app:welcome")
DOWNLOAD = reverse_lazy("settings_app:download")


@pytest.fixture(autouse=True)
def model(client, owner, tmp_path, monkeypatch):
    client.force_login(owner)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("COUNCIL_LOCAL_MODEL", str(tmp_path / "model"))
    return tmp_path / "model"


@pytest.fixture
def keyless(loopback, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", loopback.url)
    return loopback


def test_a_found_key_is_offered_masked_then_tested_and_saved(client, keyless, tmp_path):
    key = keyless.keys["anthropic"]
    (tmp_path / ".zshrc").write_text(f"export ANTHROPIC_API_KEY={key}")
    page = client.get(WELCOME)
    assert key not in page.text
    assert not ApiKey.objects.exists()
    [(_, candidate)] = page.context["found"]
    assert client.post(WELCOME, {"found": candidate.id}).url == "/"
    assert Backends(None).endpoint("anthropic").api_key == key
    assert preferences().default_backend == ""


def test_a_refused_key_is_not_saved_but_one_without_credit_is(client, keyless):
    refused = client.post(WELCOME, {"backend": "anthropic", "key": "a-bad-key"})
    assert "not saved" in refused.text
    assert not ApiKey.objects.exists()
    keyless.queue(Answer(refuse="no_credit"))
    page = client.post(WELCOME, {"backend": "anthropic", "key": "a-good-key"}, follow=True)
    assert "no credit" in page.text
    assert ApiKey.objects.exists()


def test_choosing_ollama_beside_a_cloud_key_makes_it_the_default(client, loopback):
    loopback.use("ollama")
    Path(".env").write_text("OPENAI_API_KEY=sk-another-project")
    assert client.post(WELCOME, {"use": "ollama"}).url == "/"
    assert Backends(None).default().backend == "ollama"


def test_the_download_outlives_its_page_and_can_pause(client, model, monkeypatch):
    started, proceed = threading.Event(), threading.Event()

    def download(name, on_progress):
        on_progress(10**9, 4 * 10**9)
        started.set()
        proceed.wait(30)
        on_progress(4 * 10**9, 4 * 10**9)
        monkeypatch.setattr(weights, "is_downloaded", lambda name: True)

    monkeypatch.setattr(weights, "download", download)
    monkeypatch.setattr(weights, "check_can_run", lambda name: None)
    monkeypatch.setattr(weights, "download_size", lambda name: 4 * 10**9)
    assert "Download 4.0 GB" in client.get(WELCOME).text
    client.post(DOWNLOAD)
    started.wait(30)
    first = latest_download(str(model))
    client.post(DOWNLOAD)
    assert latest_download(str(model)) is first
    assert "25% of 4.0 GB" in client.get(WELCOME).text
    client.post(DOWNLOAD, {"pause": "yes"})
    proceed.set()
    first.join()
    assert "Carry on" in client.get(DOWNLOAD).text
    client.post(DOWNLOAD)
    latest_download(str(model)).join()
    finished = client.get(DOWNLOAD).text
    assert "Use the built-in model" in finished
    assert "every 1s" not in finished


def test_a_key_that_fails_its_test_never_replaces_one_that_is_there(client, keyless):
    save_key(None, "anthropic", "the-working-key")
    keyless.queue(Answer(refuse="no_credit"))
    page = client.post(WELCOME, {"backend": "anthropic", "key": "a-good-key"})
    assert "not saved" in page.text
    assert 'value="a-good-key"' in page.text
    assert Backends(None).endpoint("anthropic").api_key == "the-working-key"


def test_a_key_that_a_connection_refuses_is_not_saved(client):
    with website() as server:
        server.page("/v1/models", status=401)
        Connection.objects.create(name="lab", base_url=f"{server.url}/v1")
        save_key(None, "lab", "the-working-key")
        assert "not saved" in client.post(WELCOME, {"backend": "lab", "key": "a-bad-key"}).text
    assert Backends(None).endpoint("lab").api_key == "the-working-key"
