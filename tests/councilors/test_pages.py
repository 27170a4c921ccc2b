import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from councillib.errors import CouncilError
from councilors import services, urls
from councilors.models import Collection, Councilor
from tests.councilors.helpers import (
    FIELDS,
    about_text,
    git,
    png,
    publish,
    replace_in,
    seated,
    write_councilor,
)

ROLES = ("maker", "stranger", "staff", "owner", "anonymous")
READING = {"detail": "get", "duplicate": "post"}
CHANGING = {"edit": "get", "conflict": "get", "share": "post", "reset": "post", "delete": "post"}
CHANGING |= {"groups": "get"}
OF_A_COLLECTION = {"collection": "get", "share_collection": "post", "remove_collection": "post"}
OF_A_COLLECTION |= {"collection_groups": "get"}
FOR_ALL = ("list", "create", "draft", "agents", "collections")


def url(name, row=None):
    return reverse(f"councilors:{name}", args=[row.pk] if row else [])


def outcome(response):
    if response.status_code == 302 and "sign-in" in response.url:
        return "sign in"
    return {200: "allowed", 302: "allowed"}.get(response.status_code, response.status_code)


def expected(role, shared, changing):
    if role == "anonymous":
        return "sign in"
    if role != "maker" and not shared:
        return 404
    return 403 if changing and role == "stranger" else "allowed"


def form_of(response):
    form = response.context["form"]
    values = {field.name: field.value() for field in form}
    return {name: value for name, value in values.items() if value is not None}


@pytest.fixture
def sign_in(client, owner, member, stranger, django_user_model):
    staff = django_user_model.objects.create_user("staff", is_staff=True)
    people = {"maker": member, "stranger": stranger, "staff": staff, "owner": owner}
    return lambda role: client.force_login(people[role]) if role in people else client.logout()


@pytest.fixture
def coach(client, member):
    client.force_login(member)
    return services.create(member, FIELDS)


def test_every_route_is_in_the_access_tests():
    tested = {*READING, *CHANGING, *OF_A_COLLECTION, *FOR_ALL, "avatar"}
    assert {pattern.name for pattern in urls.urlpatterns} == tested


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize("role", ROLES)
def test_who_may_open_and_change_a_councilor(client, sign_in, member, role, shared):
    sign_in(role)
    for name, method in (READING | CHANGING).items():
        row = services.create(member, FIELDS, shared=shared)
        response = getattr(client, method)(url(name, row))
        assert outcome(response) == expected(role, shared, name in CHANGING), name
    row = services.create(member, FIELDS, shared=shared)
    allowed = outcome(
        client.post(
            url("edit", row), {"text": about_text(), "version": services.read(row, member).version}
        )
    )
    assert allowed == expected(role, shared, changing=True)
    assert (seated(row, member).name == "The Lawyer") == (allowed == "allowed")
    for name in FOR_ALL:
        assert outcome(client.get(url(name))) == expected(role, shared=True, changing=False)
    assert ("Asks why" in client.get(url("list")).text) == (
        expected(role, shared, False) == "allowed"
    )


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize("role", ROLES)
def test_who_may_change_a_collection(client, sign_in, member, team, role, shared):
    sign_in(role)
    for name, method in [*OF_A_COLLECTION.items(), ("collection", "post")]:
        row = Collection.objects.create(
            name=name + method, kind="folder", location=team, owner=member, shared=shared
        )
        assert outcome(getattr(client, method)(url(name, row))) == expected(role, shared, True)


def test_a_link_changes_nothing(client, coach):
    for name in ("duplicate", "share", "reset", "delete"):
        client.get(url(name, coach), {"shared": "yes"})
    assert list(Councilor.objects.filter(collection__kind="home", shared=False)) == [coach]


def test_browsing_searches_and_pages_in_a_fixed_number_of_queries(client, owner, team):
    client.force_login(owner)
    services.add_collection(str(team), owner)

    def queries():
        client.get(url("list"))
        with CaptureQueriesContext(connection) as captured:
            client.get(url("list"))
        return len(captured)

    few = queries()
    for number in range(60):
        write_councilor(team / f"zed{number:02}", prompt="Hi.")
    assert queries() == few
    found = client.get(url("list"), {"q": "the zed\0", "page": 3}, headers={"HX-Target": "results"})
    assert re.findall(r"The Zed(\d+)", found.text) == [str(number) for number in range(48, 60)]
    assert "<html" not in found.text
    assert "No councilor matches" in client.get(url("list"), {"q": "xyzzy", "page": "x"}).text


def test_mine_lists_only_what_the_person_added(client, coach):
    cards = client.get(url("list"), {"show": "mine"}).context["cards"]
    assert [card.councilor for card in cards] == [coach]


def test_one_that_cannot_run_says_why(client, coach, member, loopback):
    loopback.use("anthropic")
    assert f"/?councilors={coach}" in client.get(url("detail", coach)).text
    assert "Cannot run" not in client.get(url("list")).text
    for backend, reason in {"nowhere": "no backend called", "ollama": "Cannot reach"}.items():
        services.update_fields(coach, member, {"backend": backend, "model": "m"}, version=None)
        page = client.get(url("detail", coach)).text
        assert (reason in page, "Ask this councilor" in page) == (True, False)
        assert client.get(url("list")).text.count("Cannot run") == 1


def test_a_member_is_not_shown_the_servers_paths(client, owner, member, team):
    [lawyer, medic] = services.add_collection(str(team), owner).added
    (team / "lawyer" / "ABOUT.md").write_text("broken")
    (team / "medic" / "ABOUT.md").unlink()
    client.force_login(member)
    for row in (lawyer, medic):
        pages = [client.get(url("list")), client.post(url("duplicate", row), follow=True)]
        assert all("Cannot run" in page.text and str(team) not in page.text for page in pages)
    client.force_login(owner)
    assert form_of(client.get(url("edit", lawyer)))["text"] == "broken"
    assert "My words" in client.post(url("edit", medic), {"text": "My words"}).text


def test_creating_with_an_avatar_then_sharing_copying_and_deleting(client, member, stranger):
    client.force_login(member)
    typed = FIELDS | {"name": "<b>Coach</b>", "image": SimpleUploadedFile("a.png", png())}
    page = client.post(url("create"), typed, follow=True)
    row = page.context["councilor"]
    assert (row.shared, "<b>Coach" in page.text) == (False, False)
    assert client.get(row.avatar_src).content == png()
    client.post(url("share", row), {"shared": "yes"})
    client.force_login(stranger)
    copy = client.post(url("duplicate", row), follow=True).context["councilor"]
    assert (copy.owner, copy.shared, copy.avatar) == (stranger, False, row.avatar)
    client.post(url("delete", copy))
    assert list(Councilor.objects.filter(collection__kind="home")) == [row]


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        (FIELDS | {"prompt": "My words", "temperature": "9"}, "less than or equal to 2"),
        (FIELDS | {"prompt": "My words", "image": SimpleUploadedFile("a.png", b"no")}, "not a PNG"),
        ({"text": "---\nname: A\n---\nMy words"}, "line 1"),
    ],
)
def test_an_error_keeps_what_was_typed(client, coach, member, typed, message):
    page = client.post(url("edit", coach), typed).text
    assert (message in page, "My words" in page) == (True, True)
    assert seated(coach, member).prompt == "Ask why."


@pytest.mark.parametrize(("keep", "prompt"), [("mine", "Ask how."), ("theirs", "Ask who.")])
def test_a_conflict_shows_the_difference_and_offers_a_choice(client, coach, member, keep, prompt):
    typed = form_of(client.get(url("edit", coach))) | {"prompt": "Ask how."}
    replace_in(coach.path / "ABOUT.md", "Ask why.", "Ask who.")
    page = client.post(url("edit", coach), typed, follow=True)
    assert {("removed", "-Ask who."), ("added", "+Ask how.")} <= set(page.context["diff"])
    client.post(url("conflict", coach), {"keep": keep, "seen": page.context["seen"]})
    assert (seated(coach, member).prompt, services.find("coach", member).pending_edit) == (
        prompt,
        "",
    )


def test_a_member_cannot_add_a_folder_of_the_server(client, coach, team):
    page = client.post(url("collections"), {"location": team}).text
    assert ("Only staff" in page, f'value="{team}"' in page) == (True, True)
    assert not Collection.objects.filter(kind="folder").exists()


def test_a_repository_is_added_pulled_and_pushed(client, owner, team, remote):
    client.force_login(owner)
    page = client.post(url("collections"), {"location": remote}).url
    replace_in(team / "medic" / "ABOUT.md", "The Medic", "The Nurse")
    publish(team)
    assert "1 changed" in client.post(page, follow=True).text
    lawyer = services.find("lawyer", owner)
    client.post(url("edit", lawyer), form_of(client.get(url("edit", lawyer))) | {"name": "Judge"})
    assert "+name: Judge" in client.get(page).text
    client.post(page, {"push": "", "message": "Promote"})
    assert git(remote, "log", "-1", "--format=%s").strip() == "Promote"


@pytest.mark.parametrize("text", [None, "No frontmatter", "---\nname: a: b\n---\n"])
def test_a_member_is_never_told_where_a_broken_councilor_is(client, team, owner, member, text):
    services.add_collection(str(team), owner)
    about = team / "lawyer/ABOUT.md"
    about.unlink() if text is None else about.write_text(text)
    client.force_login(member)
    assert str(team) not in client.get("/?councilors=lawyer").text
    badges = client.get("/new/readiness/?councilors=lawyer").text
    assert "Cannot run" in badges
    assert str(team) not in badges
    assert services.find("lawyer", member).problem.startswith("lawyer/ABOUT.md")
    with pytest.raises(CouncilError, match=r"^lawyer/ABOUT\.md"):
        seated("lawyer", member)
    with pytest.raises(CouncilError, match=re.escape(str(about))):
        seated("lawyer", owner)


def test_an_uploaded_avatar_outlasts_an_error_in_another_field(client, coach, member):
    typed = form_of(client.get(url("edit", coach)))
    wrong = {"temperature": "9", "image": SimpleUploadedFile("a.png", png())}
    again = form_of(client.post(url("edit", coach), typed | wrong))
    client.post(url("edit", coach), typed | {"upload": again["upload"]})
    assert client.get(services.find("coach", member).avatar_src).content == png()


def test_a_pending_edit_can_be_copied_after_its_file_has_gone(client, coach):
    Councilor.objects.filter(pk=coach.pk).update(pending_edit="An hour of work")
    (coach.path / "ABOUT.md").unlink()
    assert "An hour of work</textarea>" in client.get(url("conflict", coach)).text
