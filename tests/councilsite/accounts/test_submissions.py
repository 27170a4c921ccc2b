import re
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.contrib.auth import get_user
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client
from django.utils import timezone

from councilsite.accounts import links, receipts
from councilsite.accounts.models import ApiToken, Submission
from councilsite.accounts.views import tokens

TOKENS = "/accounts/tokens/"


def form_token(client, path=TOKENS):
    return re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', client.get(path).text)[1]


def twin_of(client):
    twin = Client(enforce_csrf_checks=True)
    twin.cookies.load({name: cookie.value for name, cookie in client.cookies.items()})
    return twin


def by_script(client, path, data, key="one", user=""):
    token = client.cookies["csrftoken"].value
    headers = {"X-CSRFToken": token, "X-Council-Key": key, "X-Council-User": str(user)}
    return client.post(path, data, headers=headers)


def secret_in(response):
    return re.search(r"council_[\w-]{43}", response.text)[0]


@pytest.fixture
def client(member):
    client = Client(enforce_csrf_checks=True)
    client.force_login(member)
    client.get(TOKENS)
    return client


def test_without_script_a_resend_shows_the_first_result(client):
    form = {"csrfmiddlewaretoken": form_token(client), "name": "job"}
    assert secret_in(client.post(TOKENS, form)) == secret_in(client.post(TOKENS, form))
    assert ApiToken.objects.count() == 1


@pytest.mark.parametrize("change", ["text", "file", "page"])
def test_a_changed_or_reopened_form_is_sent_anew(client, change):
    form = {"csrfmiddlewaretoken": form_token(client), "name": "job"}
    client.post(TOKENS, form | {"file": SimpleUploadedFile("a.txt", b"1")})
    changes = {
        "text": {"name": "other"},
        "file": {"file": SimpleUploadedFile("a.txt", b"2")},
        "page": {"csrfmiddlewaretoken": form_token(client)},
    }
    client.post(TOKENS, form | {"file": SimpleUploadedFile("a.txt", b"1")} | changes[change])
    assert ApiToken.objects.count() == 2


@pytest.mark.django_db(transaction=True)
def test_a_twin_waits_for_the_first(client, monkeypatch):
    waiting, create = threading.Event(), tokens.create_token
    monkeypatch.setattr(receipts, "release_connection", waiting.set)
    monkeypatch.setattr(tokens, "create_token", lambda *given: waiting.wait(30) and create(*given))
    form = {"csrfmiddlewaretoken": form_token(client), "name": "job"}

    def send(twin):
        try:
            return secret_in(twin.post(TOKENS, form))
        finally:
            connection.close()

    with ThreadPoolExecutor() as pool:
        assert len(set(pool.map(send, [twin_of(client), twin_of(client)]))) == 1
    assert ApiToken.objects.count() == 1


def test_a_submission_that_never_finished_is_not_run_again_unasked(client, monkeypatch):
    monkeypatch.setattr(receipts, "WAIT_SECONDS", 0)
    by_script(client, TOKENS, {"name": "job"})
    Submission.objects.update(response=None)
    assert "has not finished" in by_script(client, TOKENS, {"name": "job"}).text
    assert ApiToken.objects.count() == 1


def test_a_resent_invitation_signs_in_the_browser_that_missed_the_answer(owner):
    first = Client(enforce_csrf_checks=True)
    address = first.get(links.invitation_path(owner)).url
    password = "a long and unusual phrase"
    form = {"username": "guest", "password1": password, "password2": password}
    form["csrfmiddlewaretoken"] = form_token(first, address)
    second = twin_of(first)
    first.post(address, form)
    assert second.post(address, form)["Location"] == "/"
    assert get_user(second).username == "guest"


def test_a_result_is_shown_again_only_to_its_browser_while_signed_in(client, member):
    address = by_script(client, TOKENS, {"name": "job"})["Location"]
    secret = secret_in(client.get(address))
    assert secret in client.get(address).text
    elsewhere = Client()
    elsewhere.cookies["council_session"] = client.cookies["council_session"].value
    assert secret not in elsewhere.get(address).text
    client.session.delete()
    assert client.get(address).status_code == 302


def test_a_result_is_stored_encrypted(client):
    by_script(client, TOKENS, {"name": "job"})
    assert bytes(Submission.objects.get().response).startswith(b"gAAAA")


def test_a_result_lapses_and_is_cleared_away(client):
    address = by_script(client, TOKENS, {"name": "job"})["Location"]
    Submission.objects.update(sent_at=timezone.now() - timedelta(hours=2))
    assert "Your new token" not in client.get(address).text
    by_script(client, TOKENS, {"name": "other"})
    assert Submission.objects.count() == 1


def test_a_refusal_is_not_kept(client):
    assert by_script(client, "/accounts/people/", {}).status_code == 403
    assert not Submission.objects.exists()


def test_a_page_cannot_act_for_whoever_signed_in_since(client, stranger):
    assert "another account" in by_script(client, TOKENS, {"name": "job"}, user=stranger.pk).text
    assert not ApiToken.objects.exists()


def test_pages_are_kept_out_of_the_browsers_cache(client):
    assert client.get("/councilors/")["Cache-Control"] == "no-store"
