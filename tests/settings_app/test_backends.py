import json

import pytest

from councillib.errors import CouncilError
from councillib.providers.defaults import DEFAULT_MODELS
from settings_app.backends.catalog import Backends, Choice
from settings_app.keys.keyring import save_key
from settings_app.models import Connection, SiteSettings

pytestmark = pytest.mark.django_db


def test_the_default_is_the_first_that_is_ready(loopback, monkeypatch):
    monkeypatch.setattr("settings_app.backends.catalog.find_spec", lambda name: object())
    assert Backends(None).default() == Choice("local", DEFAULT_MODELS["local"])
    loopback.use("ollama")
    assert Backends(None).default().backend == "ollama"
    Connection.objects.create(name="lab", base_url=f"{loopback.url}/v1", default_model="mine")
    assert Backends(None).default() == Choice("lab", "mine")
    for name in ("google", "openai", "anthropic"):
        loopback.use(name)
        assert Backends(None).default() == Choice(name, DEFAULT_MODELS[name])
    SiteSettings(default_backend="google", default_model="chosen").save()
    assert Backends(None).choose("default", "") == Choice("google", "chosen")


def test_a_keyless_cloud_backend_gets_a_stand_in_unless_asked_for_by_name(loopback):
    loopback.use("google")
    backends = Backends(None)
    assert backends.choose("anthropic", "x") == Choice(
        "google", DEFAULT_MODELS["google"], "anthropic/x"
    )
    assert backends.choose("google", "y") == Choice("google", "y")
    with pytest.raises(CouncilError, match="Set ANTHROPIC_API_KEY"):
        backends.exactly("anthropic", "x")
    assert loopback.lookups == []


def test_a_councilor_on_ollama_never_moves_to_the_cloud(loopback):
    loopback.use("anthropic")
    assert Backends(None).choose("ollama", "llama") == Choice("ollama", "llama")
    with pytest.raises(CouncilError, match="Cannot reach ollama"):
        Backends(None).choose("ollama", "")


def test_an_unusable_key_is_an_error_and_gets_no_stand_in(loopback, monkeypatch):
    loopback.use("google")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant half")
    with pytest.raises(CouncilError, match="ANTHROPIC_API_KEY in the environment has a space"):
        Backends(None).choose("anthropic", "")


def test_an_unknown_backend_lists_the_known():
    with pytest.raises(CouncilError, match=r"no backend called 'antropic'.*anthropic, openai"):
        Backends(None).choose("antropic", "")


def test_ollama_is_asked_once_and_embedding_models_are_passed_over(loopback):
    loopback.use("ollama")
    loopback.models["ollama"] = ["nomic-embed-text:latest", "llama3.2:latest"]
    backends = Backends(None)
    assert {backends.choose(name, "").model for name in ("anthropic", "google", "ollama")} == {
        "llama3.2:latest"
    }
    backends.statuses()
    assert len(loopback.lookups) == 1


def test_ollama_is_found_behind_a_password(loopback, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", loopback.url.replace("//", "//name:password@"))
    assert Backends(None).default() == Choice("ollama", loopback.models["ollama"][0])


def test_ollama_without_a_model_is_not_the_default(loopback):
    loopback.use("ollama")
    loopback.models["ollama"] = []
    assert Backends(None).resolve("default") == "local"
    with pytest.raises(CouncilError, match="ollama pull"):
        Backends(None).exactly("ollama", "")


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        ("box", "http://box:11434"),
        (":5000", "http://127.0.0.1:5000"),
        ("[::1]:5000", "http://[::1]:5000"),
        ("https://box/ollama/", "https://box/ollama"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(monkeypatch, host, url):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert Backends(None).endpoint("ollama").base_url == url


def test_openai_with_its_own_address_is_a_compatible_server(home, loopback):
    loopback.models["openai"] = ["text-embedding-3", "qwen"]
    config = {"backends": {"openai": {"baseUrl": f"{loopback.url}/v1"}}}
    (home / "config.json").write_text(json.dumps(config))
    assert Backends(None).endpoint("openai").protocol == "compatible"
    save_key(None, "openai", loopback.keys["openai"])
    assert Backends(None).default() == Choice("openai", "qwen")


def test_only_staff_name_a_local_model(owner, member, monkeypatch):
    monkeypatch.setattr("settings_app.backends.catalog.find_spec", lambda name: object())
    for attempt in (Backends(owner).choose, Backends(member).choose, Backends(member).exactly):
        with pytest.raises(CouncilError, match="not this site's built-in model"):
            attempt("local", "org/other")
    with pytest.raises(CouncilError, match="not this site's built-in model"):
        Backends(member).choose("default", "org/other")
    assert Backends(owner).exactly("local", "org/other").model == "org/other"
    SiteSettings(local_model="org/other").save()
    assert Backends(member).choose("local", "org/other").model == "org/other"


def test_only_making_the_snapshot_queries(member, django_assert_num_queries):
    for name in "abc":
        Connection.objects.create(name=name, base_url="http://127.0.0.1:9", default_model="m")
        save_key(member, name, "key")
    with django_assert_num_queries(4):
        backends = Backends(member)
    with django_assert_num_queries(0):
        assert backends.endpoint(backends.choose("google", "").backend).api_key == "key"
