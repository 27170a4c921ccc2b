import pytest

from billing.models import PrivacyRule
from councilors import services
from councilors.models import Councilor
from settings_app.keys.keyring import save_key
from tests.councilors.helpers import FIELDS


@pytest.fixture
def page(client, member):
    save_key(None, "openai", "a-key-for-openai")
    councilor = services.create(member, FIELDS | {"backend": "anthropic", "model": "claude-x"})
    client.force_login(member)
    return lambda: client.get(f"/councilors/{councilor.pk}/").text


def test_a_councilors_page_says_that_a_missing_key_brings_a_stand_in(page):
    assert "In place of anthropic/claude-x, which has no key." in page()


def test_a_councilors_page_says_that_a_rule_brings_a_stand_in(page):
    save_key(None, "anthropic", "a-key-for-anthropic")
    PrivacyRule.objects.create(backends=["openai"])
    assert "In place of anthropic/claude-x (not allowed)." in page()


def test_a_councilors_page_says_when_the_rules_leave_it_nothing_to_run_on(page):
    PrivacyRule.objects.create(backends=["google"])
    assert "No backend can run" in page()


def test_the_picker_names_the_stand_in_too(client, page):
    badges = client.get("/new/readiness/", {"councilors": Councilor.objects.get(model="claude-x")})
    assert "stands in for anthropic/claude-x, which has no key" in badges.text
