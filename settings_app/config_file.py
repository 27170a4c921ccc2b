"""The home's config.json, which Council reads and never writes."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from django.conf import settings

from councillib.errors import CouncilError
from councillib.logs import keep_secret
from councillib.text import printable
from settings_app.models import MODES

T = TypeVar("T")
KINDS: dict[type, str] = {
    bool: "true or false",
    str: "text in quotes",
    list: "a list in [ ]",
    dict: "an object in { }",
}


@dataclass(frozen=True)
class BackendConfig:
    api_key: str = field(default="", repr=False)
    base_url: str = ""
    model: str = ""
    use_responses: bool = False


@dataclass(frozen=True)
class SecretaryConfig:
    backend: str = ""
    model: str = ""
    system_prompt: str = ""


@dataclass(frozen=True)
class InfographicConfig:
    backend: str = ""


@dataclass(frozen=True)
class DefaultsConfig:
    backend: str = ""
    mode: str = ""
    councilor_ids: tuple[str, ...] = ()
    infographic_backends: tuple[str, ...] = ()


@dataclass(frozen=True)
class RegisteredCouncilor:
    path: str


@dataclass(frozen=True)
class Config:
    backends: Mapping[str, BackendConfig] = field(default_factory=dict)
    secretary: SecretaryConfig = SecretaryConfig()
    infographic: InfographicConfig = InfographicConfig()
    defaults: DefaultsConfig = DefaultsConfig()
    councilors: Mapping[str, RegisteredCouncilor] = field(default_factory=dict)

    def backend(self, name: str) -> BackendConfig:
        return self.backends.get(name, BackendConfig())


def config_path() -> Path:
    return Path(settings.COUNCIL_HOME, "config.json")


def _name() -> str:
    """Names the file as a shell would. A member may see the message, so it gives no path."""
    return f"{'$COUNCIL_HOME' if os.environ.get('COUNCIL_HOME') else '~/.ai-council'}/config.json"


def read_config() -> Config:
    root = _Section(_load(), "")
    secretary = root.section("secretary")
    registered = root.section("counsellors").sections() | root.section("councilors").sections()
    return Config(
        backends={
            name.lower(): _backend(entry)
            for name, entry in root.section("backends").sections().items()
        },
        secretary=SecretaryConfig(
            secretary.text("backend").lower(),
            secretary.text("model"),
            secretary.text("systemPrompt"),
        ),
        infographic=InfographicConfig(root.section("infographic").text("backend").lower()),
        defaults=_defaults(root.section("defaults")),
        councilors={
            id: RegisteredCouncilor(entry.text("path")) for id, entry in registered.items()
        },
    )


def _load() -> object:
    try:
        data = config_path().read_bytes()
        return json.loads(data) if data.strip() else {}
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise CouncilError(f"Cannot read {_name()}: {error.strerror}. Fix or remove it.") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise CouncilError(f"{_name()}, line {line}: not UTF-8 text. Save it as UTF-8.") from None
    except RecursionError:
        raise CouncilError(f"{_name()} is nested too deeply. Fix or remove it.") from None
    except json.JSONDecodeError as error:
        raise CouncilError(
            f"{_name()}, line {error.lineno}, column {error.colno}: not valid JSON ({error.msg}). "
            "Look there for a missing or extra comma, quote or bracket, a comment or other text."
        ) from None


def _backend(entry: "_Section") -> BackendConfig:
    return BackendConfig(
        keep_secret(entry.text("apiKey")),
        entry.text("baseUrl"),
        entry.text("model"),
        entry.flag("useResponses"),
    )


def _defaults(defaults: "_Section") -> DefaultsConfig:
    mode = defaults.text("mode").lower()
    if mode and mode not in MODES:
        raise CouncilError(f"{_name()}: defaults.mode must be one of {', '.join(MODES)}.")
    return DefaultsConfig(
        defaults.text("backend").lower(),
        mode,
        defaults.texts("councilorIds") or defaults.texts("counsellorIds"),
        tuple(name.lower() for name in defaults.texts("infographicBackends")),
    )


class _Section:
    """A JSON object in which every field is optional, and `api_key` or `APIKEY` is `apiKey`."""

    def __init__(self, value: object, place: str) -> None:
        self.place = place
        self.fields: dict[str, Any] = _expect(dict, value, place.rstrip(".") or "the file")

    def section(self, name: str) -> "_Section":
        return _Section(self._get(name), f"{self.place}{name}.")

    def sections(self) -> dict[str, "_Section"]:
        return {
            name.strip(): _Section(value, f"{self.place}{name}.")
            for name, value in self.fields.items()
        }

    def text(self, name: str) -> str:
        return _text(self._get(name), self.place + name)

    def flag(self, name: str) -> bool:
        return _expect(bool, self._get(name), self.place + name)

    def texts(self, name: str) -> tuple[str, ...]:
        items = _expect(list, self._get(name), self.place + name)
        texts = (_text(item, f"each of {self.place}{name}") for item in items)
        return tuple(filter(None, texts))

    def _get(self, name: str) -> object:
        folded = {key.strip().replace("_", "").lower(): value for key, value in self.fields.items()}
        return folded.get(name.lower())


def _text(value: object, place: str) -> str:
    return printable(_expect(str, value, place)).strip()


def _expect(kind: type[T], value: object, place: str) -> T:
    if value is None or value == "":
        return kind()
    if not isinstance(value, kind):
        raise CouncilError(f"{_name()}: {place} must be {KINDS[kind]}.")
    return value
