"""Every route of a discussion, as each kind of person."""

import pytest
from django.urls import reverse

from councillib.documents.source import Source
from councillib.providers.contract import Image
from discussions import services, urls
from discussions.models import Access, Attachment, Discussion
from tests.discussions.driving import propose
from tests.discussions.exports.samples import stored_prompt

READ, TAKE_PART, OWN = Access.READ, Access.TAKE_PART, Access.OWN
# Route → its method, the access that it needs, and its other argument.
ROUTES = {
    "detail": ("get", READ, None),
    "download": ("get", READ, "format"),
    "sources": ("get", READ, None),
    "recipients": ("get", READ, None),
    "source": ("get", READ, None),
    "source_image": ("get", READ, "source"),
    "infographic": ("get", READ, "infographic"),
    "interject": ("post", TAKE_PART, None),
    "follow_up": ("post", TAKE_PART, None),
    "answer": ("post", OWN, None),
    "stop": ("post", OWN, None),
    "wrap_up": ("post", OWN, None),
    "resume": ("post", OWN, None),
    "retry": ("post", OWN, "turn"),
    "retry_form": ("get", OWN, "turn"),
    "skip": ("post", OWN, "turn"),
    "rename": ("post", OWN, None),
    "share": ("post", OWN, None),
    "infographic_create": ("post", OWN, None),
    "infographic_delete": ("post", OWN, "infographic"),
    "delete": ("post", OWN, None),
}


@pytest.fixture
def discussion(member, loopback):
    loopback.use("anthropic")
    return propose(member, from_command=False)


@pytest.fixture
def visit(client, discussion):
    image = Source("plan.png", "image", "", 3, Image("image/png", b"png"))
    [source] = Attachment.objects.attach([image], discussion)
    picture = discussion.infographics.create(status="complete", media_type="image/png", image=b"p")
    turn = discussion.turns.create(key="a", kind="speech", round=1, position=1, status="failed")
    arguments = {"format": "md", "source": source.pk, "infographic": picture.pk, "turn": turn.pk}

    def visit(name, method=None):
        usual, _, other = ROUTES[name]
        extra = [arguments[other]] if other else []
        address = reverse(f"discussions:{name}", args=[discussion.pk, *extra])
        return getattr(client, method or usual)(address, {"name": "plan.png"})

    return visit


def test_no_route_is_left_out():
    assert {route.name for route in urls.one_discussion} == set(ROUTES)


@pytest.mark.parametrize("whole_site", [False, True])
@pytest.mark.parametrize("access", [Access.NONE, READ, TAKE_PART])
def test_others_get_what_was_shared(client, visit, discussion, stranger, access, whole_site):
    services.share(discussion, None if whole_site else stranger, access)
    client.force_login(stranger)
    allowed = {name for name in ROUTES if visit(name).status_code != 404}
    assert allowed == {name for name, (_, need, _) in ROUTES.items() if need <= access}


def test_the_owner_may_use_every_route(client, visit, member):
    client.force_login(member)
    assert {visit(name).status_code for name in ROUTES} == {200, 302}
    assert not Discussion.objects.exists()


def test_a_superuser_is_a_stranger_too(client, visit, owner):
    client.force_login(owner)
    assert {visit(name).status_code for name in ROUTES} == {404}


def test_an_anonymous_visitor_is_sent_to_sign_in(client, visit, discussion):
    services.share(discussion, None, TAKE_PART)
    responses = [visit(name) for name in ROUTES]
    for name in ("new", "estimate", "choices", "readiness", "suggestions", "panels"):
        responses.append(client.post(reverse(f"discussions:{name}")))
    assert all(each.url.startswith(reverse("accounts:sign_in")) for each in responses)


def test_a_link_changes_nothing(client, visit, member):
    client.force_login(member)
    changing = [name for name, (method, *_) in ROUTES.items() if method == "post"]
    assert {
        visit(name, "get").status_code for name in changing if name not in ("share", "follow_up")
    } == {405}


def test_a_picture_cannot_be_had_through_another_discussion(client, discussion, stranger):
    picture = discussion.infographics.create(status="complete", image=b"p")
    own = propose(stranger, from_command=False)
    client.force_login(stranger)
    address = reverse("discussions:infographic", args=[own.pk, picture.pk])
    assert client.get(address).status_code == 404
    client.post(reverse("discussions:infographic_delete", args=[own.pk, picture.pk]))
    assert discussion.infographics.exists()


def test_a_reader_never_sees_a_prompt(client, visit, discussion, stranger):
    discussion.seats.update(character=stored_prompt("a private instruction"))
    services.share(discussion, stranger, READ)
    client.force_login(stranger)
    for name in ("detail", "download"):
        assert "The Critic" in visit(name).text
        assert "private instruction" not in visit(name).text
