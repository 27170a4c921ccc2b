"""Deleting a connection, and saying beforehand what that will do."""

from collections.abc import Sequence

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.template.defaultfilters import pluralize
from django.utils.module_loading import import_string

from billing.models import PrivacyRule
from councillib.providers.defaults import LABELS
from settings_app.backends.catalog import Backends
from settings_app.models import ApiKey, Connection, SiteSettings


@transaction.atomic
def delete_connections(connections: Sequence[Connection]) -> None:
    """Delete them with their keys, and put the choices that named them back to automatic."""
    names = [connection.name for connection in connections]
    for role in ("default", "secretary"):
        chosen = SiteSettings.objects.filter(**{f"{role}_backend__in": names})
        chosen.update(**{f"{role}_backend": "", f"{role}_model": ""})
    Connection.objects.filter(name__in=names).delete()


def consequences(connections: Sequence[Connection], user: User) -> list[str]:
    """Return a sentence for each thing that depends on them."""
    before = Backends(None)
    # A trial run, so that what is said here is what the deletion will do.
    with transaction.atomic():
        delete_connections(connections)
        after = Backends(None)
        transaction.set_rollback(True)
    return [
        sentence
        for connection in connections
        for sentence in (
            _default(connection.name, before, after),
            _secretary(connection.name, before, after),
            _councilors(connection.name, user),
            _keys(connection.name),
            _rules(connection.name),
        )
        if sentence
    ]


def _default(name: str, before: Backends, after: Backends) -> str:
    if before.resolve("default") != name:
        return ""
    successor = after.resolve("default")
    if successor not in after.names():
        return (
            f"{name} is the default backend in config.json. Councilors that follow the default "
            "cannot run until you choose another."
        )
    label = LABELS.get(successor, successor)
    return (
        f"{name} is the default backend. {label} takes its place, so questions and sources for "
        f"councilors that follow the default will go to {label}."
    )


def _secretary(name: str, before: Backends, after: Backends) -> str:
    if before.preferences.secretary_backend != name:
        return ""
    successor = after.preferences.secretary_backend
    if successor and successor not in after.names():
        return f"The secretary runs on {name} by config.json, and cannot until you choose another."
    return f"The secretary runs on {name}. It moves to {successor or 'the first seat’s backend'}."


def _councilors(name: str, user: User) -> str:
    using = import_string(settings.COUNCIL_BACKEND_USERS)(name, user)
    stranded = [each.name for each in using.councilors if each.backend == name]
    sentences = []
    if stranded:
        sentences.append(
            f"These councilors name {name}, and cannot run until they are given another backend: "
            f"{', '.join(stranded)}."
        )
    if using.private:
        sentences.append(
            f"Other people have {using.private} private councilor{pluralize(using.private)} on it."
        )
    return " ".join(sentences)


def _keys(name: str) -> str:
    keys = ApiKey.objects.filter(backend=name)
    if not (count := keys.count()):
        return ""
    personal = keys.exclude(user=None).count()
    whose = f", of which {personal} {pluralize(personal, 'is,are')} personal" if personal else ""
    return f"{count} saved key{pluralize(count)} for {name} will be deleted{whose}."


def _rules(name: str) -> str:
    rules = PrivacyRule.objects.select_related("group").order_by("pk")
    whose = [str(rule.group or "the site") for rule in rules if name in rule.backends]
    if not whose:
        return ""
    return (
        f"Privacy rules allow {name} for {', '.join(whose)}, and would allow a new connection "
        "of that name too."
    )
