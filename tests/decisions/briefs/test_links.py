"""Links for someone with no account."""

import re
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from councillib.logs import redact
from decisions.briefs import links
from decisions.models import BriefLink
from discussions import services
from settings_app.models import SiteSettings
from tests.decisions.briefs.samples import advised, decide, link, write

ADMIN = "/admin/decisions/brieflink/"


@pytest.fixture
def discussion(member, client):
    client.force_login(member)
    return advised(member)


def turn_links(off):
    site = SiteSettings.load()
    site.brief_links_off = off
    site.save()


def ask_for_link(client, discussion, seen=None, days=7):
    base = f"/d/{discussion.pk}/brief/"
    seen = seen or client.get(base).context["link_form"].initial["seen"]
    return client.post(f"{base}links/", {"days": days, "seen": seen}, follow=True)


def test_a_link_shows_the_brief_as_it_was_sent_and_nothing_else(client, discussion):
    address = ask_for_link(client, discussion).context["secret"]
    write(discussion, risks="Written later.")
    decide(discussion, "Keep the queue")
    page = Client().get(address)
    assert "Friday peak" in page.text
    assert not re.search(f"Written later|the board|{discussion.pk}|member|<script", page.text)
    assert not page.cookies
    assert "Earlier wording" in client.get(f"/d/{discussion.pk}/brief/").text


@pytest.mark.parametrize("ending", ["", "&format=pdf", "&format=docx", "wrong"])
def test_no_answer_is_indexed_cached_or_passed_on(discussion, ending):
    response = Client().get(link(discussion) + ending)
    assert response.status_code == (404 if ending == "wrong" else 200)
    assert "noindex" in response["X-Robots-Tag"]
    assert response["Cache-Control"] == "no-store"
    assert response["Referrer-Policy"] == "no-referrer"


def test_the_token_is_neither_stored_nor_logged(discussion):
    address = link(discussion)
    token = address.partition("?token=")[2]
    assert len(token) >= 43
    assert token not in str(BriefLink.objects.values().get())
    assert token not in redact(f"GET {address}&format=pdf")


def deactivate_and_restore(discussion, client):
    for is_active in (False, True):
        discussion.owner.is_active = is_active
        discussion.owner.save()


def revoke_in_admin(discussion, client):
    client.force_login(User.objects.create_user("staff", is_staff=True))
    listed = client.get(ADMIN)
    assert discussion.title not in listed.text
    chosen = [each.pk for each in listed.context["cl"].result_list]
    client.post(ADMIN, {"action": "revoke", "_selected_action": chosen})


ENDINGS = {
    "expiry": lambda *_: BriefLink.objects.update(expires_at=timezone.now() - timedelta(seconds=1)),
    "revoked": lambda discussion, client: client.post(
        f"/d/{discussion.pk}/brief/links/{BriefLink.objects.get().pk}/revoke/"
    ),
    "revoked by staff": revoke_in_admin,
    "deleted": lambda discussion, _: services.delete(discussion),
    "deactivated by SQL": lambda *_: User.objects.update(is_active=False),
    "deactivated and restored": deactivate_and_restore,
    "turned off": lambda *_: turn_links(off=True),
    "turned off and on": lambda *_: [turn_links(off=True), turn_links(off=False)],
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_an_ended_link_is_like_one_that_never_was(client, discussion, ending):
    address = link(discussion)
    ENDINGS[ending](discussion, client)
    for each in (address, f"{address}&format=docx"):
        response = Client().get(each)
        assert response.status_code == 404
        assert response.text == Client().get("/brief/").text


def test_staff_turn_links_off_and_on_in_settings(client, discussion, owner):
    (staff := Client()).force_login(owner)
    staff.post("/settings/site/", {"brief_links_off": "on"})
    assert links.TURNED_OFF in ask_for_link(client, discussion, seen="any").text
    assert not BriefLink.objects.exists()
    staff.post("/settings/site/", {"default_mode": ""})
    assert Client().get(link(discussion)).status_code == 200


def test_nothing_is_sent_that_the_owner_has_not_seen(client, discussion):
    seen = client.get(f"/d/{discussion.pk}/brief/").context["link_form"].initial["seen"]
    decide(discussion)
    assert "has changed since you opened it" in ask_for_link(client, discussion, seen).text
    assert not BriefLink.objects.exists()


def test_a_link_cannot_be_made_to_last_for_ever(client, discussion):
    assert "Expires after" in ask_for_link(client, discussion, days=99999).text
    assert not BriefLink.objects.exists()


def test_a_link_is_not_revoked_through_another_discussion(client, discussion, stranger):
    address = link(advised(stranger))
    client.post(f"/d/{discussion.pk}/brief/links/{BriefLink.objects.get().pk}/revoke/")
    assert Client().get(address).status_code == 200
