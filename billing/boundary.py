"""Where a person's text may go: staff's rules, and which places are the organisation's own."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, Self

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from billing import places
from billing.models import OwnAddress, PrivacyRule
from councillib.providers import hosting
from councillib.providers.contract import Endpoint

REMEDY = (
    "Start Ollama on this machine, download the built-in model, or have staff mark a server's "
    "address as the organisation's own in Settings, under Privacy."
)


@dataclass(frozen=True)
class Boundary:
    """The strictest of all the rules that apply. The default one allows everything."""

    local_only: bool = False
    # The only backends allowed, by name. None is all of them.
    backends: frozenset[str] | None = None

    @classmethod
    def of(cls, rules: Iterable[tuple[Any, ...]], *, local_only: bool = False) -> Self:
        """Combines rows from `rules_for` with the person's own choice."""
        rules = list(rules)
        lists = [frozenset(names) for _, names in rules if names]
        return cls(
            local_only or any(required for required, _ in rules),
            frozenset.intersection(*lists) if lists else None,
        )

    def refusal(self, endpoint: Endpoint, model: str, marks: Collection[str]) -> str:
        """Says why nothing may be sent there, or "" if it may. It asks no server."""
        if self.backends is not None and endpoint.name not in self.backends:
            allowed = ", ".join(sorted(self.backends)) or "no backend in common"
            return f"Staff's rules do not allow {endpoint.name} here. They allow {allowed}."
        if not self.local_only or is_inside(endpoint, model, marks):
            return ""
        if hosting.is_cloud_model(endpoint, model):
            return f"This is local only, and {model or endpoint.name} runs in Ollama's cloud."
        return f"This is local only, and {endpoint.name} is not the organisation's own."


def rules_for(people: Iterable[int | None]) -> QuerySet[PrivacyRule, tuple[Any, ...]]:
    """Selects the site's rule, and those of the groups of the people with these ids."""
    memberships = User.groups.through.objects.filter(user__in=[pk for pk in people if pk])
    rules = PrivacyRule.objects.filter(Q(group=None) | Q(group__in=memberships.values("group")))
    return rules.values_list("local_only", "backends")


def boundary_of(user: User | None, *, local_only: bool = False) -> Boundary:
    return Boundary.of(rules_for([user.pk] if user else []), local_only=local_only)


def marks() -> tuple[str, ...]:
    return tuple(OwnAddress.objects.values_list("url", flat=True))


def is_inside(endpoint: Endpoint, model: str, marks: Collection[str]) -> bool:
    """Says whether a call stays with the organisation, by what is known of the model so far."""
    if endpoint.protocol == "local":
        return True
    if hosting.is_cloud_model(endpoint, model):
        return False
    url = hosting.url_of(endpoint)
    # Any other server on this machine may be a proxy for a vendor.
    if endpoint.protocol == "ollama" and hosting.is_on_this_machine(url):
        return True
    return places.is_marked(url, marks) and hosting.proxy_of(endpoint) is None
