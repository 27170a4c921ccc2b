import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from settings_app.backends.catalog import Backends
from settings_app.backends.checks import check_connection
from settings_app.config_file import config_path
from settings_app.keys.keyring import save_key
from settings_app.models import Connection
from tests.loopback import Answer

pytestmark = pytest.mark.django_db
REMOTE = ["anthropic", "openai", "google", "ollama"]


def run(*args):
    output, errors = StringIO(), StringIO()
    call_command(*args, stdout=output, stderr=errors)
    return output.getvalue(), errors.getvalue()


@pytest.mark.parametrize("name", REMOTE)
def test_a_working_backend_costs_one_call(loopback, name):
    loopback.use(name)
    assert check_connection(Backends(None), name).ok
    assert len(loopback.calls) == 1


@pytest.mark.parametrize("name", ["anthropic", "openai", "google"])
def test_tells_the_failures_apart(loopback, name):
    save_key(None, name, "a-key-for-a-dead-server")
    assert "Could not reach" in check_connection(Backends(None), name).detail
    loopback.use(name)
    loopback.queue(Answer(refuse="no_credit"))
    assert "no credit" in check_connection(Backends(None), name).detail
    save_key(None, name, "a-bad-key-altogether")
    result = check_connection(Backends(None), name)
    assert (result.ok, result.key_refused) == (False, True)
    assert "a-bad-key-altogether" not in result.detail


def test_a_model_that_only_thinks_does_not_work(loopback):
    loopback.use("anthropic")
    loopback.script = lambda call: Answer(thinking_only=True)
    assert not check_connection(Backends(None), "anthropic").ok


def test_a_proxy_is_not_asked_for_a_server_on_this_machine(loopback, monkeypatch, dead_url):
    loopback.use(*REMOTE)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
        monkeypatch.setenv(name, dead_url)
    assert [name for name in REMOTE if not check_connection(Backends(None), name).ok] == []


def test_a_connection_may_use_responses(loopback):
    Connection.objects.create(name="azure", base_url=f"{loopback.url}/v1", use_responses=True)
    assert check_connection(Backends(None), "azure").ok
    assert [call.path for call in loopback.calls] == ["/v1/responses"]


def test_a_backend_in_the_config_file_may_use_responses(loopback):
    entry = {"baseUrl": f"{loopback.url}/v1", "useResponses": True}
    config_path().write_text(json.dumps({"backends": {"azure": entry}}))
    assert check_connection(Backends(None), "azure").ok
    assert [call.path for call in loopback.calls] == ["/v1/responses"]


def test_config_test_exits_with_1_on_failure(loopback):
    loopback.use("google")
    assert "It works" in run("config", "test", "google")[0]
    with pytest.raises(CommandError, match="Cannot reach") as caught:
        run("config", "test", "ollama")
    assert caught.value.returncode == 1


def test_models_follows_paging_and_one_that_is_down_hides_no_other(loopback, dead_url):
    loopback.use("openai", "google")
    Connection.objects.create(name="down", base_url=dead_url)
    output, errors = run("models", "--json")
    for name in ("openai", "google"):
        listed = {model["id"] for model in json.loads(output) if model["backend"] == name}
        assert listed == set(loopback.models[name])
    assert "down:" in errors
    assert "no key for anthropic" in errors


@pytest.mark.parametrize(("name", "status"), [("nowhere", 2), ("openai", 2), ("ollama", 1)])
def test_models_of_one_unusable_backend_is_an_error(name, status):
    with pytest.raises(CommandError, match=name) as caught:
        run("models", name)
    assert caught.value.returncode == status


def test_config_show_masks_keys_and_names_their_source(loopback, monkeypatch):
    loopback.use("google")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://name:password@127.0.0.1:9/v1")
    shown = {row["id"]: row for row in json.loads(run("config", "show", "--json")[0])}
    assert (shown["google"]["ready"], shown["ollama"]["ready"]) == (True, False)
    assert shown["google"]["source"] == "GOOGLE_API_KEY in the environment"
    text = run("config")[0]
    assert "AIza…nopq" in text
    assert loopback.keys["google"] not in text
    assert "password" not in text
