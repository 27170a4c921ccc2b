import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from councillib.errors import CouncilError
from settings_app.backends.catalog import Backends
from settings_app.keys.encryption import decrypt, encrypt, key_path
from settings_app.keys.keyring import mask, save_key
from settings_app.models import ApiKey, Connection

KEY = "sk-ant-0123456789abcdefghijklmnopqrstuv"


def key_of(user, backend="anthropic"):
    return Backends(user).endpoint(backend).api_key


def test_each_source_overrides_the_one_before(home, member, stranger, monkeypatch):
    Path(".env").write_text("ANTHROPIC_API_KEY=from-dotenv\n")
    assert key_of(member) == "from-dotenv"
    monkeypatch.setenv("ANTHROPIC_API_KEY", " from-environment\r\n")
    assert key_of(member) == "from-environment"
    (home / "config.json").write_text('{"backends": {"anthropic": {"apiKey": "from-config"}}}')
    assert key_of(member) == "from-config"
    save_key(None, "anthropic", "from-site")
    assert key_of(member) == "from-site"
    save_key(member, "anthropic", ' "from-member" ')
    assert (key_of(member), key_of(stranger), key_of(None)) == ("from-member", *["from-site"] * 2)
    assert Backends(member).uses_own_key("anthropic")
    assert not Backends(stranger).uses_own_key("anthropic")


def test_only_keys_come_from_the_working_folder(db, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    Path(".env").write_text("OPENAI_API_KEY=sk-mine\nOPENAI_BASE_URL=http://127.0.0.1:9/v1\n")
    endpoint = Backends(None).endpoint("openai")
    assert (endpoint.protocol, endpoint.base_url, endpoint.api_key) == ("openai", "", "sk-mine")


@pytest.mark.parametrize("make", [Path.mkdir, lambda path: path.write_bytes(bytes(range(256)))])
def test_a_dotenv_that_is_not_text_stops_nothing(db, make):
    make(Path(".env"))
    assert "no key" in Backends(None).problem("openai")


def test_keys_are_encrypted_with_a_private_file(db):
    save_key(None, "anthropic", KEY)
    assert KEY[4:-4] not in str(list(ApiKey.objects.values()))
    assert key_path().stat().st_mode & 0o777 == 0o600


def test_racing_first_saves_agree_on_one_encryption_key():
    with ThreadPoolExecutor(8) as pool:
        tokens = list(pool.map(encrypt, "abcdefgh"))
    assert "".join(map(decrypt, tokens)) == "abcdefgh"


def test_a_lost_encryption_key_is_explained_and_saving_again_mends_it(db):
    save_key(None, "anthropic", KEY)
    key_path().unlink()
    with pytest.raises(CouncilError, match=r"encryption\.key .* is missing"):
        Backends(None).default()
    save_key(None, "anthropic", KEY)
    assert key_of(None) == KEY


@pytest.mark.parametrize("key", ["", "two words", "sk-é", "a\nb", "k" * 1001])
def test_what_cannot_be_a_key_is_refused_and_the_old_one_kept(db, key):
    save_key(None, "anthropic", KEY)
    with pytest.raises(CouncilError, match="not an API key"):
        save_key(None, "anthropic", key)
    assert key_of(None) == KEY


def test_an_own_key_does_not_follow_a_changed_address(member, monkeypatch):
    save_key(member, "anthropic", KEY)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:9")
    with pytest.raises(CouncilError, match="address of anthropic has changed"):
        key_of(member)


def test_editing_a_connection_cannot_redirect_a_key(home, member):
    entry = {"baseUrl": "http://127.0.0.1:7/v1", "apiKey": "from-config"}
    (home / "config.json").write_text(json.dumps({"backends": {"lab": entry}}))
    assert key_of(None, "lab") == "from-config"
    lab = Connection.objects.create(name="lab", base_url="http://127.0.0.1:8/v1")
    assert key_of(None, "lab") == ""
    save_key(None, "lab", KEY)
    save_key(member, "lab", KEY)
    Connection.objects.update(base_url="http://127.0.0.1:9/v1")
    assert "has changed" in Backends(None).problem("lab")
    assert "has changed" in Backends(member).problem("lab")
    lab.delete()
    assert not ApiKey.objects.exists()


@given(st.text("abcdef0123-", max_size=120))
def test_a_mask_shows_at_most_a_quarter(key):
    assert len(mask(key).replace("…", "")) * 4 <= len(key)
