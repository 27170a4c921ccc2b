"""Which class speaks which protocol. SDKs are slow to import, so each waits until it is needed."""

import threading
from collections.abc import Callable, Iterable
from pkgutil import resolve_name

from councillib.providers.contract import Endpoint, Provider, WireProtocol

_CLASSES: dict[WireProtocol, str] = {
    "anthropic": "adapters.anthropic_messages:AnthropicProvider",
    "openai": "adapters.openai_responses:ResponsesProvider",
    "compatible": "adapters.chat_completions:CompatibleProvider",
    "google": "adapters.gemini:GeminiProvider",
    "ollama": "adapters.ollama_chat:OllamaProvider",
    "local": "local.provider:LocalProvider",
}
# Two threads importing packages that share dependencies can each see the other's half-made modules.
importing = threading.Lock()


def provider_class(protocol: WireProtocol) -> Callable[[Endpoint], Provider]:
    with importing:
        found: Callable[[Endpoint], Provider] = resolve_name(f"{__package__}.{_CLASSES[protocol]}")
    return found


def preload(endpoints: Iterable[Endpoint]) -> None:
    """Import the SDKs that these endpoints need. It blocks, so give it a thread."""
    for endpoint in endpoints:
        provider_class(endpoint.protocol)


def connect(endpoint: Endpoint) -> Provider:
    """Makes the endpoint's client, under the lock, since that imports more."""
    make = provider_class(endpoint.protocol)
    with importing:
        return make(endpoint)
