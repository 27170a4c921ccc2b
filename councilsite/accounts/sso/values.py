"""Reads the settings of sign-on as they are typed, in a form or in variables. No Django."""

import re
from collections.abc import Callable, Mapping
from urllib.parse import urlsplit

from councillib.errors import CouncilError
from councillib.logs import keep_secret
from councillib.this_machine import is_localhost

DISCOVERY_PATH = "/.well-known/openid-configuration"
MAX_GROUP_NAME = 150
# Each sets the field of `SignOn` that it is listed under.
VARIABLES = {
    "issuer": "COUNCIL_OIDC_ISSUER",
    "client_id": "COUNCIL_OIDC_CLIENT_ID",
    "secret": "COUNCIL_OIDC_CLIENT_SECRET",
    "name": "COUNCIL_OIDC_NAME",
    "scopes": "COUNCIL_OIDC_SCOPES",
    "groups_claim": "COUNCIL_OIDC_GROUPS_CLAIM",
    "join_domains": "COUNCIL_OIDC_JOIN_DOMAINS",
    "join_groups": "COUNCIL_OIDC_JOIN_GROUPS",
    "kept_groups": "COUNCIL_OIDC_KEPT_GROUPS",
    "passwords_off": "COUNCIL_OIDC_PASSWORDS",
}
CREDENTIALS = ("issuer", "client_id", "secret")


def is_secure(url: object) -> bool:
    """Say whether it is an address to which a secret may be sent."""
    if not (isinstance(url, str) and re.fullmatch(r"[!-\[\]-~]+", url)):
        return False
    try:
        parts = urlsplit(url)
        is_whole = bool(parts.hostname) and parts.port != 0 and "@" not in parts.netloc
    except ValueError:
        return False
    is_local = parts.scheme == "http" and is_localhost(parts.hostname or "")
    return is_whole and (parts.scheme == "https" or is_local)


def issuer(text: str) -> str:
    url = text.strip().rstrip("/").removesuffix(DISCOVERY_PATH)
    if url and not (is_secure(url) and set("?#").isdisjoint(url)):
        raise CouncilError(
            "Give an https address with no password or parameters, such as "
            "https://id.example.com. Plain http works only on this machine."
        )
    return url


def domains(text: str) -> list[str]:
    found = [each.removeprefix("@") for each in re.findall(r"[^\s,;]+", text.lower())]
    for domain in found:
        if not re.fullmatch(r"[a-z0-9-]+(\.[a-z0-9-]+)+", domain):
            raise CouncilError(
                f"“{domain}” is not a domain. Name each one in full and in ASCII, such as "
                "example.com."
            )
    return found


def lines(text: str) -> list[str]:
    """Split a list of groups. Commas are left alone, since a directory's names have them."""
    return [line for each in re.split(r"[;\n]", text) if (line := each.strip())]


def kept_groups(text: str) -> list[tuple[str, str]]:
    """Return each of the provider's groups, with the name of the group here that follows it."""
    pairs = []
    for line in lines(text):
        theirs, arrow, ours = (part.strip() for part in line.partition("->"))
        name = ours if arrow else theirs
        if not (theirs and 0 < len(name) <= MAX_GROUP_NAME):
            raise CouncilError(
                f"Write “{line}” as THEIR-GROUP or THEIR-GROUP -> NAME, with a name of at most "
                f"{MAX_GROUP_NAME} characters."
            )
        pairs.append((theirs, name))
    return pairs


CHECKS: dict[str, Callable[[str], object]] = {
    "issuer": issuer,
    "join_domains": domains,
    "kept_groups": kept_groups,
}


def from_variables(environment: Mapping[str, str]) -> dict[str, str | bool]:
    """Return the fields that variables set."""
    given = {
        field: text
        for field, variable in VARIABLES.items()
        if (text := environment.get(variable, "").strip())
    }
    for field, check in CHECKS.items():
        try:
            check(given.get(field, ""))
        except CouncilError as error:
            raise CouncilError(f"{VARIABLES[field]}: {error}") from error
    found: dict[str, str | bool] = dict(given)
    if any(field in given for field in CREDENTIALS):
        # Together, so that no form can send the variable's secret to another issuer.
        if missing := [VARIABLES[field] for field in CREDENTIALS if field not in given]:
            raise CouncilError(f"Single sign-on also needs {' and '.join(missing)}. Set them all.")
        found |= {"issuer": issuer(given["issuer"]), "secret": keep_secret(given["secret"])}
    if passwords := given.get("passwords_off", "").lower():
        if passwords not in ("on", "off"):
            raise CouncilError(f"{VARIABLES['passwords_off']} must be on or off.")
        found["passwords_off"] = passwords == "off"
    return found
