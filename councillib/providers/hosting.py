"""Where a call really goes: to this machine, through a proxy, or on to Ollama's cloud."""

import ipaddress
import re
from urllib.parse import urlsplit

from councillib.providers.contract import Endpoint

# The (address, model) pairs that an Ollama has said that it forwards, whatever their names.
forwarded: set[tuple[str, str]] = set()


def is_ollama_cloud(endpoint: Endpoint, model: str) -> bool:
    return endpoint.protocol == "ollama" and (
        re.search(r":(.*-)?cloud$", model, re.IGNORECASE) is not None
        or re.match(r"https?://([^/]*[.@])?ollama\.com\b", endpoint.base_url) is not None
        or (endpoint.base_url, model) in forwarded
    )


def is_own_hardware(endpoint: Endpoint, model: str) -> bool:
    """Says whether the model runs on the operator's machines, so that it is free and private."""
    return endpoint.protocol in ("ollama", "local") and not is_ollama_cloud(endpoint, model)


def proxy_for(url: str) -> str | None:
    """Returns the system's proxy for this address. A proxy cannot reach this machine's servers."""
    from urllib.request import getproxies, proxy_bypass

    parts = urlsplit(url)
    if _is_this_machine(parts.hostname or "") or proxy_bypass(parts.netloc.rpartition("@")[2]):
        return None
    proxies = getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def _is_this_machine(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rpartition(".")[2] == "localhost" or host == "host.docker.internal"
    # OLLAMA_HOST is often 0.0.0.0, since the server reads it too.
    return address.is_loopback or address.is_unspecified
