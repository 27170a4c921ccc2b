import pytest
from django.contrib.auth.models import User

from councilsite.accounts.models import ApiToken
from councilsite.accounts.tokens import create_token, user_for_token

TOKENS = "/admin/accounts/apitoken/"


@pytest.fixture
def secrets(client, owner, member):
    staff, colleague = (User.objects.create_user(n, is_staff=True) for n in ("staff", "colleague"))
    client.force_login(staff)
    return {each: create_token(each, "Script") for each in (owner, member, staff, colleague)}


def holders(client):
    return sorted(token.user.username for token in client.get(TOKENS).context["cl"].result_list)


def test_staff_see_their_own_tokens_and_those_of_members(client, member, secrets):
    assert holders(client) == [member.username, "staff"]


def test_the_owner_sees_everyones(client, owner, secrets):
    client.force_login(owner)
    assert len(holders(client)) == len(secrets)


def test_a_member_is_turned_away(client, member, secrets):
    client.force_login(member)
    assert client.get(TOKENS).status_code == 302


def test_staff_revoke_only_the_tokens_that_they_see(client, owner, secrets):
    everyones = list(ApiToken.objects.values_list("pk", flat=True))
    client.post(TOKENS, {"action": "delete_selected", "_selected_action": everyones, "post": "yes"})
    working = {person.username for person, raw in secrets.items() if user_for_token(raw)}
    assert working == {owner.username, "colleague"}


def test_a_tokens_page_shows_neither_its_secret_nor_its_digest(client, member, secrets):
    token = member.api_tokens.get()
    page = client.get(f"{TOKENS}{token.pk}/change/").text
    assert token.last_characters in page
    assert secrets[member] not in page
    assert token.digest not in page


def test_adding_leads_to_settings(client, secrets):
    assert client.get(f"{TOKENS}add/").url == "/accounts/tokens/"
