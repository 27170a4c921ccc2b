import re

import pytest
from django import forms
from django.conf import settings
from django.db import OperationalError
from django.template.loader import render_to_string
from django.test import Client
from django.urls import reverse

INLINE_CODE = re.compile(r"<style|\sstyle=|\son[a-z]+=|\shx-on|<script(?![^>]*(src=|/json))")


def test_healthz_needs_no_sign_in(client, db):
    assert client.get("/healthz").json() == {"status": "ok"}


def test_healthz_fails_with_the_database(client, monkeypatch):
    class Down:
        def cursor(self):
            raise OperationalError

    monkeypatch.setattr("councilsite.views.connection", Down())
    assert client.get("/healthz").status_code == 503


@pytest.mark.parametrize("name", ["password", "tokens", "people"])
def test_pages_need_a_sign_in_and_carry_a_strict_policy(client, owner, name):
    path = reverse(f"accounts:{name}")
    assert client.get(path).url == f"{reverse('accounts:sign_in')}?next={path}"
    client.force_login(owner)
    page = client.get(path)
    assert f'href="{path}" aria-current="page"' in page.text
    assert "default-src 'none'" in page["Content-Security-Policy"]
    assert "unsafe" not in page["Content-Security-Policy"]


def test_members_see_no_tabs_for_staff(client, member):
    client.force_login(member)
    page = client.get(reverse("accounts:tokens")).text
    assert reverse("accounts:people") not in page
    assert reverse("admin:index") not in page


def test_the_shared_templates_hold_no_inline_code():
    root = settings.RESOURCES_DIR / "templates"
    paths = [*root.glob("*.html"), *root.glob("accounts/*.html"), *root.glob("forms/*.html")]
    assert [path.name for path in paths if INLINE_CODE.search(path.read_text())] == []


def test_error_pages_say_what_to_do(client, db):
    assert "nothing here" in client.get("/no/such/page/").text
    assert "COUNCIL_URL" in client.get("/healthz", HTTP_HOST="unknown.test").text
    expired = Client(enforce_csrf_checks=True).post(reverse("accounts:sign_in"))
    assert (expired.status_code, "Send it again" in expired.text) == (403, True)
    assert "council.log" in render_to_string("500.html")


def test_forms_tie_help_to_its_field_and_keep_it_as_text():
    class Form(forms.Form):
        name = forms.CharField(help_text="<img src=x>")

    html = str(Form())
    assert 'aria-describedby="id_name_helptext"' in html
    assert 'id="id_name_helptext">&lt;img src=x&gt;' in html
