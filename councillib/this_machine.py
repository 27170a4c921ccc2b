"""Whether a host is this machine, from the strictest sense to the widest. No name is resolved."""

from ipaddress import ip_address


def is_localhost(host: str) -> bool:
    """Says whether it is one of the three usual spellings."""
    return host in ("localhost", "127.0.0.1", "::1")


def is_loopback(host: str) -> bool:
    """Says whether it is localhost or any other loopback address."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return is_localhost(host)


def is_this_machine(host: str) -> bool:
    """Says whether it is loopback, or 0.0.0.0 as `OLLAMA_HOST` often is for the server's sake."""
    try:
        return ip_address(host).is_unspecified or is_loopback(host)
    except ValueError:
        return is_localhost(host)
