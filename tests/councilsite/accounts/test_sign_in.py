from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.contrib.auth import get_user
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from councilsite.accounts.lockout import client_address, locked_usernames

SIGN_IN = "/accounts/sign-in/"


def sign_in(username="member", password="member-password", **request):
    return Client().post(SIGN_IN, {"username": username, "password": password}, **request)


def lock_out():
    for attempt in range(5):
        sign_in(" " * attempt + "member", "wrong", HTTP_USER_AGENT=f"browser {attempt}")


def test_signing_in_and_out(client, member):
    client.post(SIGN_IN, {"username": "member", "password": "member-password"})
    assert get_user(client) == member
    assert client.post(reverse("accounts:sign_out")).url == SIGN_IN
    assert not get_user(client).is_authenticated


@pytest.mark.parametrize(("wanted", "reached"), [("/admin/", "/admin/"), ("//other.test/", "/")])
def test_sign_in_leads_on_within_the_site_only(client, owner, wanted, reached):
    data = {"username": "owner", "password": "owner-password", "next": wanted}
    assert client.post(SIGN_IN, data).url == reached


def test_before_setup_the_page_says_where_the_link_is(client, db):
    assert "no owner yet" in client.get(SIGN_IN).text


def test_the_admin_uses_the_same_sign_in(client, member):
    assert client.get("/admin/", follow=True).redirect_chain[-1][0] == f"{SIGN_IN}?next=/admin/"
    client.force_login(member)
    assert client.get("/admin/", follow=True).status_code == 403


def test_htmx_is_refused_and_not_led_away_from_its_page(client):
    assert client.get(reverse("accounts:tokens"), headers={"HX-Request": "true"}).status_code == 401


def test_five_failures_lock_that_username_at_that_address(member):
    lock_out()
    refused = sign_in()
    assert (refused.status_code, "15 minutes" in refused.text) == (429, True)
    assert sign_in("ｍember").status_code == 429
    assert locked_usernames() == {"member"}
    assert sign_in("owner", "owner-password").status_code == 302
    assert sign_in(REMOTE_ADDR="192.0.2.7").status_code == 302
    assert "wrong" not in str(list(AccessAttempt.objects.values()))


def test_a_lock_lapses(member):
    lock_out()
    AccessAttempt.objects.update(attempt_time=timezone.now() - timedelta(minutes=16))
    assert locked_usernames() == set()
    assert sign_in().status_code == 302


def test_staff_unlock(client, staff, member):
    lock_out()
    client.force_login(staff)
    assert "Locked out" in client.get(reverse("accounts:people")).text
    client.post(reverse("accounts:unlock", args=[member.pk]))
    assert sign_in().status_code == 302


@pytest.mark.parametrize(
    ("url", "peer", "forwarded", "expected"),
    [
        ("", "127.0.0.1", "192.0.2.1", "127.0.0.1"),
        ("http://council.test", "192.0.2.9", "192.0.2.1", "192.0.2.9"),
        ("http://council.test", "127.0.0.1", "192.0.2.1", "192.0.2.1"),
        ("https://council.test", "192.0.2.9", "192.0.2.2, 192.0.2.1", "192.0.2.1"),
        ("https://council.test", "192.0.2.9", "unknown", "192.0.2.9"),
    ],
)
def test_only_a_proxy_is_believed_about_the_address(rf, settings, url, peer, forwarded, expected):
    settings.COUNCIL_URL = url
    assert client_address(rf.get("/", REMOTE_ADDR=peer, HTTP_X_FORWARDED_FOR=forwarded)) == expected
