"""Changes to staff's rules on where text may go, for Settings, the admin and the command."""

from collections.abc import Collection
from dataclasses import dataclass

from django.contrib.auth.models import Group, User
from django.db import transaction

from audit.log import Action, record
from billing import places
from billing.boundary import Boundary
from billing.models import OwnAddress, PrivacyRule
from councillib.errors import CouncilError
from councillib.providers import hosting
from settings_app.backends.catalog import Backends

LONGEST_URL = 500
VENDORS = (
    *(places.host_of(url) for name, url in hosting.USUAL_URLS.items() if name != "ollama"),
    hosting.OLLAMA_CLOUD,
)


@dataclass(frozen=True)
class Standing:
    name: str
    address: str
    is_own: bool


def standings() -> list[Standing]:
    """Says of each backend whether a local-only discussion may use it."""
    backends = Backends(None, Boundary(local_only=True))
    return [
        Standing(name, backends.address(name), not backends.refusal(name))
        for name in backends.names()
    ]


def checked_address(url: str) -> str:
    """Returns the address as it is stored."""
    url = url.strip()
    if not (place := places.normal(url)) or len(place) > LONGEST_URL:
        raise CouncilError(
            "Give a whole address that begins with http://, https:// or smtp://, such as "
            "https://llm.example.com/v1."
        )
    if set(url) & set("@?#*"):
        raise CouncilError("Leave passwords, parameters and wildcards out of the address.")
    host = places.host_of(place).partition(":")[0].rstrip(".")
    if any(f".{host}".endswith(f".{vendor}") for vendor in VENDORS):
        raise CouncilError(f"{host} is a vendor's. Mark only servers that the organisation runs.")
    return place


@transaction.atomic
def mark(actor: User | None, url: str) -> str:
    address, is_new = OwnAddress.objects.get_or_create(url=checked_address(url))
    if is_new:
        record(actor, Action.SETTINGS, f"address {address}", "Marked as the organisation's own")
    return address.url


@transaction.atomic
def unmark(actor: User | None, url: str) -> None:
    place = places.normal(url.strip())
    if not OwnAddress.objects.filter(url=place).delete()[0]:
        raise CouncilError("That address is not marked. Give it exactly as it is listed.")
    record(actor, Action.SETTINGS, f"address {place}", "No longer the organisation's own")


def rule_of(group: Group | None) -> PrivacyRule:
    """Returns the group's rule or, given none, the site's. It is unsaved if there is none."""
    return PrivacyRule.objects.filter(group=group).first() or PrivacyRule(group=group)


@transaction.atomic
def set_rule(
    actor: User | None, group: Group | None, *, local_only: bool, backends: Collection[str]
) -> PrivacyRule:
    """Replaces the rule. One that restricts nothing is removed."""
    rule, known = rule_of(group), Backends(None).names()
    # One that has been deleted may stay, since a list without it could be empty and allow all.
    if unknown := sorted(set(backends) - {*known, *rule.backends}):
        raise CouncilError(f"There is no backend called {unknown[0]!r}. Use {', '.join(known)}.")
    values = {"local_only": local_only, "backends": sorted(set(backends))}
    if values == {"local_only": rule.local_only, "backends": rule.backends}:
        return rule
    if local_only or backends:
        rule, _ = PrivacyRule.objects.update_or_create(group=group, defaults=values)
    else:
        rule.delete()
        rule = PrivacyRule(group=group)
    subject = f"group {group}" if group else "site"
    record(actor, Action.SETTINGS, f"privacy rule of the {subject}", rule.in_words)
    return rule
