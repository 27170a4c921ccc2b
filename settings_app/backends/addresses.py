"""Which backends exist and where they are. Only the operator and staff have a say in this."""

import os
from dataclasses import dataclass
from urllib.parse import urlsplit

from councillib.http import bracketed
from councillib.logs import hide_url_credentials
from councillib.providers.contract import WireProtocol
from councillib.providers.defaults import LABELS
from councillib.providers.hosting import USUAL_URLS
from settings_app.config_file import Config
from settings_app.models import BUILT_IN_BACKENDS, Connection


@dataclass(frozen=True)
class Address:
    name: str
    protocol: WireProtocol
    # Empty for the vendor's own.
    base_url: str = ""
    model: str = ""
    needs_key: bool = False
    # Staff can change it in a browser, so it gets no key that was meant for another address.
    editable: bool = False
    responses: bool = False

    @property
    def label(self) -> str:
        return LABELS.get(self.name, self.name)

    @property
    def takes_key(self) -> bool:
        return self.protocol not in {"ollama", "local"}

    @property
    def shown_url(self) -> str:
        return hide_url_credentials(self.base_url)


def addresses(config: Config) -> dict[str, Address]:
    """Returns every backend by name, in the order in which a default is looked for."""
    found = [
        _vendor("anthropic", "ANTHROPIC_BASE_URL", config),
        _openai(config),
        _vendor("google", "GOOGLE_GEMINI_BASE_URL", config),
        *(
            Address(
                name,
                "compatible",
                entry.base_url.rstrip("/"),
                entry.model,
                responses=entry.use_responses,
            )
            for name, entry in config.backends.items()
            if entry.base_url and name not in (*BUILT_IN_BACKENDS, "default")
        ),
        *(
            Address(
                row.name,
                "compatible",
                row.base_url.rstrip("/"),
                row.default_model,
                editable=True,
                responses=row.use_responses,
            )
            for row in Connection.objects.all()
        ),
        Address("ollama", "ollama", _ollama_url(config), config.backend("ollama").model),
        Address("local", "local"),
    ]
    return {address.name: address for address in found}


def _base_url(name: str, variable: str, config: Config) -> str:
    return (config.backend(name).base_url or os.environ.get(variable, "")).strip().rstrip("/")


def _vendor(name: WireProtocol, variable: str, config: Config) -> Address:
    url = _base_url(name, variable, config)
    return Address(name, name, url, config.backend(name).model, needs_key=True)


def _openai(config: Config) -> Address:
    entry = config.backend("openai")
    url = _base_url("openai", "OPENAI_BASE_URL", config)
    if url in {"", USUAL_URLS["openai"]}:
        return Address("openai", "openai", "", entry.model, needs_key=True)
    # A server named in config.json was meant for Council. The variable may be another program's.
    return Address(
        "openai",
        "compatible",
        url,
        entry.model,
        needs_key=not entry.base_url,
        responses=entry.use_responses,
    )


def _ollama_url(config: Config) -> str:
    """Completes the address. As in Ollama itself, a bare host means HTTP on port 11434."""
    host = _base_url("ollama", "OLLAMA_HOST", config)
    if "://" in host:
        return host
    try:
        parts = urlsplit(f"//{host}")
        port = parts.port or 11434
    except ValueError:
        return f"http://{host}"
    name = parts.hostname or "127.0.0.1"
    return f"http://{bracketed(name)}:{port}{parts.path}"
