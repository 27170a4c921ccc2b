import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from settings_app.backends.catalog import Backends
from settings_app.keys.keyring import save_key
from settings_app.models import ApiKey, Connection
from settings_app.preferences import preferences

KEY = "sk-ant-0123456789abcdefghijklmnopqrstuv"
PAGES = [
    "apikey_changelist",
    "apikey_add",
    "connection_changelist",
    "connection_add",
    "sitesettings_changelist",
    "backends",
    "models",
    "scan",
]


@pytest.fixture(autouse=True)
def signed_in(client, owner, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    client.force_login(owner)


def url(name, *args):
    return reverse(f"admin:settings_app_{name}", args=args)


@pytest.mark.parametrize("name", PAGES)
def test_pages_open_to_staff_except_scanning(client, member, name):
    assert client.get(url(name), follow=True).status_code == 200
    client.force_login(member)
    assert "login" in client.get(url(name)).url
    member.is_staff = True
    member.save()
    assert client.get(url(name), follow=True).status_code == (403 if name == "scan" else 200)


def test_keys_are_write_only(client):
    client.post(url("apikey_add"), {"backend": "anthropic", "key": "an-earlier-key"})
    client.post(url("apikey_add"), {"backend": "anthropic", "key": "another-key"})
    change = url("apikey_change", ApiKey.objects.get().pk)
    client.post(change, {"backend": "openai", "key": KEY})
    assert Backends(None).endpoint("anthropic").api_key == KEY
    for page in (change, url("apikey_changelist"), url("backends")):
        text = client.get(page).text
        assert KEY not in text
        assert ApiKey.objects.get().encrypted not in text


def test_a_persons_key_is_hidden_from_staff_and_read_only_to_superusers(client, member, stranger):
    change = url("apikey_change", save_key(member, "anthropic", KEY).pk)
    assert "sk-a…stuv" in client.get(change).text
    assert client.post(change, {"key": "another-key"}).status_code == 403
    stranger.is_staff = True
    stranger.save()
    client.force_login(stranger)
    assert "stuv" not in client.get(url("apikey_changelist")).text
    assert client.get(change).status_code == 302


def test_scanning_imports_only_what_was_chosen(client, tmp_path):
    path = tmp_path / "keys"
    path.write_text(f"ANTHROPIC_API_KEY={KEY}\nOPENAI_API_KEY=sk-unwanted")
    page = client.post(url("scan"), {"paths": str(path)})
    assert KEY not in page.text
    chosen = page.context["scan"].candidates[0]
    client.post(url("scan"), {"paths": str(path), "import": "", "anthropic": chosen.id})
    assert ApiKey.objects.get().backend == "anthropic"
    assert "no readable file" in client.post(url("scan"), {"paths": "missing"}).text


def test_a_connection_is_added_tested_and_made_the_secretary(client, loopback):
    fields = {"name": "lab", "base_url": f"{loopback.url}/v1", "key": "lab-key"}
    client.post(url("connection_add"), fields)
    action = {"action": "test", "_selected_action": Connection.objects.get().pk}
    assert "lab. It works" in client.post(url("connection_changelist"), action, follow=True).text
    assert loopback.calls[0].key == "lab-key"
    client.post(client.get(url("sitesettings_changelist")).url, {"secretary_backend": "lab"})
    assert preferences().secretary_backend == "lab"


def test_a_broken_config_is_a_message(client, home):
    (home / "config.json").write_text("{\n,")
    assert "config.json, line 2" in client.get(url("apikey_add"), follow=True).text


@pytest.mark.parametrize("name", ["apikey_changelist", "connection_changelist", "backends"])
def test_queries_do_not_grow_with_rows(client, django_user_model, name):
    counts = []
    for word in ("a", "bcd"):
        for letter in word:
            Connection.objects.create(name=letter, base_url="http://127.0.0.1:9")
            save_key(django_user_model.objects.create_user(letter), letter, KEY)
        with CaptureQueriesContext(connection) as queries:
            client.get(url(name))
        counts.append(len(queries))
    assert counts[0] == counts[1]
