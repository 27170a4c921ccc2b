import json

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse

from councilsite.accounts.models import ApiToken
from councilsite.accounts.tokens import create_token, user_for_token


def test_a_token_finds_its_user_and_is_not_stored(member, django_assert_num_queries):
    raw = create_token(member, "script")
    assert user_for_token(raw) == member
    stored = ApiToken.objects.values().get()
    assert stored["last_used_at"]
    assert raw not in str(stored)
    with django_assert_num_queries(1):
        user_for_token(raw)


def test_nothing_else_is_a_token(member):
    raw = create_token(member, "script")
    for wrong in ("", raw[:-1], raw.upper(), "\0\ud800", ApiToken.objects.get().digest):
        assert user_for_token(wrong) is None
    member.is_active = False
    member.save()
    assert user_for_token(raw) is None


def test_settings_shows_a_token_once_and_only_its_user_revokes_it(client, member, owner):
    client.force_login(member)
    raw = client.post(reverse("accounts:tokens"), {"name": "nightly"}).context["secret"]
    assert raw not in client.get(reverse("accounts:tokens")).text
    revoke = reverse("accounts:revoke_token", args=[ApiToken.objects.get().pk])
    client.force_login(owner)
    assert "nightly" not in client.get(reverse("accounts:tokens")).text
    assert "no such token" in client.post(revoke, follow=True).text
    assert user_for_token(raw) == member
    client.force_login(member)
    client.post(revoke)
    assert user_for_token(raw) is None


def test_the_command_creates_lists_and_revokes(member, capsys):
    call_command("token", "create", "member", "--name", "agent")
    [raw] = capsys.readouterr().out.splitlines()
    assert user_for_token(raw) == member
    call_command("token", "list", "--json")
    [row] = json.loads(capsys.readouterr().out)
    assert (row["user"], row["name"], row["endsIn"]) == ("member", "agent", raw[-4:])
    call_command("token", "list", "member")
    assert "agent" in capsys.readouterr().out
    call_command("token", "revoke", str(row["id"]))
    assert user_for_token(raw) is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["create", "nobody"], "no active user"),
        (["create", "--name", "x" * 101], "1 to 100"),
        (["revoke", "9" * 30], "no token"),
    ],
)
def test_the_command_names_what_is_wrong(owner, arguments, message):
    with pytest.raises(CommandError, match=message):
        call_command("token", *arguments)


def test_the_command_says_how_to_get_an_account(db):
    with pytest.raises(CommandError, match="createsuperuser"):
        call_command("token", "create", "owner")
