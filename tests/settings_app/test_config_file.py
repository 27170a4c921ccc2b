import json

import pytest

from councillib.errors import CouncilError
from settings_app.config_file import Config, read_config
from settings_app.models import SiteSettings
from settings_app.preferences import preferences

CONFIG = {
    "backends": {"openai": {"apiKey": "sk-from-config", "baseUrl": "http://127.0.0.1:9/v1"}},
    "secretary": {"backend": "anthropic", "model": "m", "systemPrompt": "Résumé, s'il te plaît."},
    "infographic": {"backend": "google"},
    "defaults": {"councilorIds": ["critic"], "mode": "debate"},
    "councilors": {"critic": {"path": "/srv/critic", "source": "git", "url": "u", "addedAt": "x"}},
}
TEXT = json.dumps(CONFIG, indent=2, ensure_ascii=False)


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        ("\n" + TEXT).replace("\n", "\r\n").encode(),
        TEXT.replace("apiKey", "API_KEY").replace("debate", " Debate").encode(),
        TEXT.replace('"openai"', '"OpenAI"').replace('"councilors"', '"counsellors"').encode(),
    ],
    ids=["plain", "bom", "utf-16", "crlf", "letter case", "older spelling"],
)
def test_reads_the_same_however_it_was_saved(home, data):
    (home / "config.json").write_bytes(data)
    config = read_config()
    assert config.backend("openai").api_key == "sk-from-config"
    assert config.secretary.system_prompt == "Résumé, s'il te plaît."
    assert (config.defaults.mode, config.defaults.councilor_ids) == ("debate", ("critic",))
    assert config.councilors["critic"].path == "/srv/critic"
    assert "sk-from-config" not in repr(config)
    assert (home / "config.json").read_bytes() == data


@pytest.mark.parametrize("text", ["", "\n", "{}", '{"secretary": null, "defaults": {"mode": ""}}'])
def test_everything_is_optional(home, text):
    (home / "config.json").write_text(text)
    assert read_config() == Config()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('\n{\n"defaults": {}\n"secretary": {}}', "line 4"),
        ("[]", "the file must be an object"),
        ('{"backends": {"openai": "sk-oops"}}', "backends.openai must be an object"),
        ('{"backends": {"openai": {"apiKey": 5}}}', "backends.openai.apiKey must be text"),
        ('{"defaults": {"councilorIds": "critic"}}', "councilorIds must be a list"),
        ('{"defaults": {"mode": "duel"}}', "must be one of decide, freeform"),
    ],
)
def test_a_broken_file_names_the_place(home, text, message):
    (home / "config.json").write_text(text)
    with pytest.raises(CouncilError, match=message):
        read_config()


def test_text_is_read_exactly_or_refused(home):
    config = {"secretary": {"systemPrompt": "请用中文总结" * 6}}
    (home / "config.json").write_bytes(json.dumps(config, ensure_ascii=False).encode())
    assert read_config().secretary.system_prompt == "请用中文总结" * 6
    (home / "config.json").write_bytes(TEXT.encode("cp1252"))
    with pytest.raises(CouncilError, match="line 11: not UTF-8"):
        read_config()


def test_saved_settings_win_and_a_model_stays_with_its_backend(db, home, monkeypatch):
    monkeypatch.setenv("COUNCIL_LOCAL_MODEL", "org/tiny")
    assert preferences().default_mode == "freeform"
    (home / "config.json").write_text(TEXT, encoding="utf-8")
    assert (preferences().secretary_model, preferences().default_mode) == ("m", "debate")
    SiteSettings(secretary_backend="google", default_mode="review").save()
    chosen = preferences()
    assert (chosen.secretary_backend, chosen.secretary_model) == ("google", "")
    assert (chosen.default_mode, chosen.default_councilor_ids) == ("review", ("critic",))
    assert (chosen.infographic_backends, chosen.local_model) == (("google",), "org/tiny")
