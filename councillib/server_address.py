"""Checks the address of the team's server, before a token is sent to it."""

import re
from urllib.parse import urlsplit

from councillib.errors import CouncilError
from councillib.this_machine import is_loopback


def checked_address(given: str, variable: str, api: str) -> str:
    """Returns the site's root, less any `api` path. A refusal names the `variable`."""
    wrong = CouncilError(
        f"{variable} is not a server's address. Write it as in https://council.example.com."
    )
    try:
        parts = urlsplit(given)
        host, _ = parts.hostname, parts.port
    except ValueError:
        raise wrong from None
    is_plain = given.isprintable() and not re.search(r"[\s?#@\\]", given)
    if parts.scheme not in ("http", "https") or not host or not is_plain:
        raise wrong
    if parts.scheme == "http" and not is_loopback(host):
        raise CouncilError(
            f"{variable} begins with http://, which would show the token to the network. Use "
            "https://, or a tunnel to localhost."
        )
    return f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/').removesuffix(api)}"
