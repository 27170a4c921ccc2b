"""Setting the rules, in Settings, the admin and by command."""

import json

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse

from audit.models import Entry
from billing.boundary import Boundary, boundary_of, marks
from billing.models import OwnAddress, PrivacyRule
from settings_app.connections import consequences
from settings_app.models import Connection, SiteSettings
from tests.privacy.conftest import rule

PAGE = "/settings/privacy/"


@pytest.fixture
def legal(member):
    return member.groups.create(name="Legal")


def test_only_staff_see_or_change_them(client, member, legal):
    address = OwnAddress.objects.create(url="https://llm.example.com")
    client.force_login(member)
    paths = ("", "site/", f"groups/{legal.pk}/", f"addresses/{address.pk}/delete/")
    assert {client.post(PAGE + path).status_code for path in paths} == {403}


def test_settings_sets_a_groups_rule_and_logs_it(client, owner, member, legal):
    client.force_login(owner)
    client.post(f"{PAGE}groups/{legal.pk}/", {"local_only": "on", "backends": ["ollama"]})
    assert boundary_of(member) == Boundary(True, frozenset({"ollama"}))
    assert boundary_of(owner) == Boundary()
    assert Entry.objects.filter(subject="privacy rule of the group Legal").count() == 1
    client.post(f"{PAGE}groups/{legal.pk}/")
    assert not PrivacyRule.objects.exists()


@pytest.mark.parametrize(
    "url",
    [
        "llm.example.com",
        "https://api.openai.com/v1",
        "https://OLLAMA.com.",
        "https://user:secret@llm.example.com",
        "https://*.example.com",
        "https://llm.example.com:99999",
        "https://llm.example.com/\x00",
    ],
)
def test_a_bad_address_is_refused(client, owner, url):
    client.force_login(owner)
    assert client.post(PAGE, {"url": url}).context["form"].errors
    assert marks() == ()


def test_deleting_the_only_allowed_connection_allows_nothing_more(member):
    rule(member, backends=["router"])
    Connection.objects.all().delete()
    assert boundary_of(member).backends == {"router"}


def test_the_admin_keeps_one_rule_for_the_site(client, owner):
    client.force_login(owner)
    for _ in range(2):
        page = client.post("/admin/billing/privacyrule/add/", {"local_only": "on"})
    assert "There is a rule for them already" in page.text
    assert boundary_of(None).local_only


def test_the_command_changes_only_what_it_is_given(legal, vendor, capsys):
    call_command("privacy", "--group", "Legal", "--backends", "router, ollama")
    capsys.readouterr()
    call_command(
        "privacy", "--group", "Legal", "--local-only", "--mark", f"{vendor.url}/v1/", "--json"
    )
    assert json.loads(capsys.readouterr().out) == {
        "addresses": [f"{vendor.url}/v1"],
        "localBackends": ["openai", "router", "ollama", "local"],
        "rules": [{"group": "Legal", "localOnly": True, "backends": ["ollama", "router"]}],
    }


@pytest.mark.parametrize(
    "arguments",
    [("--group", "Nobody", "--local-only"), ("--backends", "claude"), ("--backends", "")],
)
def test_a_refused_command_changes_nothing(arguments):
    with pytest.raises(CommandError):
        call_command("privacy", "--mark", "https://llm.example.com", *arguments)
    assert marks() == ()


def test_deleting_a_connection_names_the_rules_that_allow_it(owner, member):
    rule(member, backends=["router"])
    said = consequences([Connection.objects.get(name="router")], owner)
    assert "Privacy rules allow router for Group 0" in " ".join(said)


def badged(client, user, page="settings_app:keys"):
    client.force_login(user)
    rows = client.get(reverse(page)).context["rows"]
    return [row.status.name for row in rows if row.is_default]


def test_the_default_badge_keeps_to_a_local_only_site(client, owner):
    SiteSettings(default_backend="anthropic").save()
    rule(local_only=True)
    assert badged(client, owner) == ["ollama"]
    assert badged(client, owner, "settings_app:site") == ["ollama"]


@pytest.mark.parametrize(("allowed", "default"), [("google", ["google"]), ("router", [])])
def test_the_default_badge_keeps_to_a_groups_backends(client, owner, member, allowed, default):
    SiteSettings(default_backend="anthropic").save()
    rule(member, backends=[allowed])
    Connection.objects.all().delete()
    assert badged(client, member) == default
    assert badged(client, owner) == ["anthropic"]


def test_the_command_names_the_default_that_the_rules_leave(owner, capsys):
    SiteSettings(default_backend="anthropic").save()
    rule(local_only=True)
    call_command("config")
    assert "Default backend: ollama/" in capsys.readouterr().out
