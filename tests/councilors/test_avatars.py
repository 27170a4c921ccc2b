"""Avatars that are URLs, fetched from a server of the tests' own on the loopback address."""

import pytest

from councillib import http
from councilors import services
from councilors.storage import avatars
from tests.councilors.helpers import FIELDS, png, seated
from tests.website import website


@pytest.fixture
def site():
    with website() as site:
        yield site


@pytest.fixture
def public_site(site, monkeypatch):
    monkeypatch.setattr(http, "is_public", lambda address: address == "127.0.0.1")
    return site


def test_an_image_is_fetched_once_through_a_redirect_and_served(public_site, member, client):
    address = public_site.redirect("/me", public_site.page("/face", png(), "text/plain"))
    coach = services.create(member, FIELDS | {"avatar": address})
    services.update_fields(coach, member, {"name": "Mentor"}, version=None)
    client.force_login(member)
    assert coach.avatar_src in client.get("/councilors/").text
    response = client.get(coach.avatar_src)
    assert (response.content, response["Content-Type"]) == (png(), "image/png")
    assert seated("coach", member).avatar == coach.avatar
    assert [path for path, _ in public_site.requests] == ["/me", "/face"]


@pytest.mark.parametrize(
    "answer",
    [{"status": 404}, {"body": b"<html>"}, {"body": png() + bytes(avatars.MAX_BYTES)}],
    ids=["absent", "no image", "too large"],
)
def test_a_bad_answer_means_initials_until_a_sync_finds_the_image(public_site, answer):
    coach = services.create(None, FIELDS | {"avatar": public_site.page("/face", **answer)})
    assert (coach.avatar, coach.state) == ("", "ready")
    public_site.page("/face", png())
    services.sync(coach.collection, None)
    assert avatars.read(seated("coach").avatar) == png()


def test_a_private_address_is_not_asked_even_for_staff(site, owner):
    coach = services.create(owner, FIELDS | {"avatar": site.page("/face", png())})
    assert coach.avatar == ""
    assert site.requests == []
