"""Where a call really goes: to this machine, through a proxy, or on to Ollama's cloud."""

import re
from base64 import b64encode
from collections.abc import Mapping
from urllib.parse import unquote_to_bytes, urlsplit

from councillib.providers.contract import Endpoint
from councillib.this_machine import is_this_machine

USUAL_URLS = {
    "anthropic": "https://api.anthropic.com",
    "openai": "https://api.openai.com/v1",
    "google": "https://generativelanguage.googleapis.com",
    "ollama": "http://127.0.0.1:11434",
}
OLLAMA_CLOUD = "ollama.com"
DOCKER_HOST = "host.docker.internal"
# The (address, model) pairs that an Ollama has said that it forwards, whatever their names.
forwarded: set[tuple[str, str]] = set()


def note_answer(endpoint: Endpoint, model: str, shown: Mapping[str, object]) -> None:
    """Remembers where Ollama has just said that a model runs."""
    if shown.get("remote_host") or shown.get("remote_model"):
        forwarded.add((endpoint.base_url, model))
    else:
        forwarded.discard((endpoint.base_url, model))


def is_ollama_cloud(endpoint: Endpoint, model: str) -> bool:
    return endpoint.protocol == "ollama" and is_cloud_model(endpoint, model)


def is_cloud_model(endpoint: Endpoint, model: str) -> bool:
    """Says the same whatever the protocol, since Ollama also serves OpenAI's."""
    return (
        re.search(r":(.*-)?cloud$", model, re.IGNORECASE) is not None
        or re.match(r"https?://([^/]*[.@])?ollama\.com\b", endpoint.base_url) is not None
        or (endpoint.base_url, model) in forwarded
    )


def is_own_hardware(endpoint: Endpoint, model: str) -> bool:
    """Says whether the model runs on the operator's machines, so that it is free and private."""
    return endpoint.protocol in ("ollama", "local") and not is_ollama_cloud(endpoint, model)


def url_of(endpoint: Endpoint) -> str:
    """Returns the address that its calls go to. The built-in model has none."""
    return endpoint.base_url or USUAL_URLS.get(endpoint.protocol, "")


def address_and_login(endpoint: Endpoint) -> tuple[str, dict[str, str]]:
    """Returns its URL, and as a header the `user:password@` that a reverse proxy may want."""
    url = urlsplit(url_of(endpoint))
    credentials, _, host = url.netloc.rpartition("@")
    basic = b64encode(unquote_to_bytes(credentials)).decode()
    headers = {"Authorization": f"Basic {basic}"} if credentials else {}
    return url._replace(netloc=host).geturl(), headers


def is_on_this_machine(url: str) -> bool:
    """Says so only where no name server has a say in it."""
    try:
        host = urlsplit(url).hostname or ""
    except ValueError:
        return False
    return is_this_machine(host)


def proxy_of(endpoint: Endpoint) -> str | None:
    return None if endpoint.direct else proxy_for(url_of(endpoint))


def proxy_for(url: str) -> str | None:
    """Returns the system's proxy for this address. A proxy cannot reach this machine's servers."""
    from urllib.request import getproxies, proxy_bypass

    parts = urlsplit(url)
    host = parts.hostname or ""
    is_local = is_this_machine(host) or host.endswith(".localhost") or host == DOCKER_HOST
    if is_local or proxy_bypass(parts.netloc.rpartition("@")[2]):
        return None
    proxies = getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy
