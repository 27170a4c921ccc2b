import re

from django.test import Client

from councilsite.accounts.models import ApiToken
from councilsite.api import discussions
from tests.councilsite.api.conftest import refusal


def test_every_operation_wants_a_token_and_ignores_a_cookie(client, owner):
    paths = client.get("/api/v1/openapi.json").json()["paths"]
    client.force_login(owner)
    responses = [
        client.generic(method, re.sub("{.*?}", "1", path))
        for path, methods in paths.items()
        for method in methods
    ]
    assert len(responses) > 30
    assert {refusal(response) for response in responses} == {(401, "unauthorized")}
    assert responses[0]["WWW-Authenticate"] == "Bearer"


def test_a_revoked_token_is_refused(api):
    assert "no-store" in api.get("discussions")["Cache-Control"]
    ApiToken.objects.all().delete()
    assert refusal(api.get("discussions")) == (401, "unauthorized")


def test_wrong_addresses_methods_and_faults_are_json_too(api, monkeypatch):
    assert refusal(api.post("discussions/")) == (404, "not_found")
    wrong = api.delete("discussions")
    assert refusal(wrong) == (405, "wrong_method")
    assert set(wrong["Allow"].split(", ")) == {"GET", "POST"}
    monkeypatch.setattr(discussions.history, "find", lambda *_, **__: {}["secret"])
    broken = api.get("discussions")
    assert (refusal(broken), "secret" in broken.text) == ((500, "fault"), False)


def test_the_reference_needs_no_account_and_no_other_site(db):
    page = Client().get("/api/v1/", follow=True)
    assert "script-src 'self';" in page["Content-Security-Policy"] + ";"
    assets = re.findall('(?:src|href)="(.*?)"', page.text)
    assert all(asset.startswith("/") for asset in assets)
    assert [Client().get(a).status_code for a in assets if "swagger" in a] == [200] * 2
