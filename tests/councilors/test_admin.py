import re

import pytest
from django.contrib.auth.models import Group
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from councilors import services
from tests.councilors.helpers import FIELDS, git, png, replace_in, seated, write_councilor

COUNCILORS = "/admin/councilors/councilor/"
COLLECTIONS = "/admin/councilors/collection/"


@pytest.fixture
def staff(client, owner):
    client.force_login(owner)
    return client


@pytest.fixture
def lawyer(team, owner):
    return services.add_collection(str(team), owner).added[0]


def filled(client, url):
    """What a browser would send back untouched."""
    values = {field.name: field.value() for field in client.get(url).context["form"]}
    return {k: str(v).replace("\n", "\r\n") for k, v in values.items() if v is not None}


def test_a_repository_is_added_edited_and_pushed_with_a_minimal_diff(staff, owner, remote, team):
    collection_page = staff.post(f"{COLLECTIONS}add/", {"location": remote, "shared": "on"}).url
    page = f"{COUNCILORS}{services.find('lawyer', owner).pk}/change/"
    staff.post(page, filled(staff, page) | {"temperature": "0.2"})
    assert "+temperature: 0.2" in staff.get(collection_page).text
    staff.post(collection_page, {"push": "1", "message": "Cool the lawyer"})

    git(team, "pull")
    diff = git(team, "show", "--format=%an: %s", "--unified=0").splitlines()
    assert diff[0] == "owner: Cool the lawyer"
    assert [line for line in diff if re.match(r"[+-](?![+-]{2} )", line)] == [
        "-temperature: 0.7",
        "+temperature: 0.2",
    ]


@pytest.mark.parametrize("mode", ["", "?text"])
def test_saving_an_untouched_form_rewrites_nothing(staff, lawyer, mode):
    path, page = lawyer.path / "ABOUT.md", f"{COUNCILORS}{lawyer.pk}/change/{mode}"
    replace_in(path, "'risk'", "'risk, reward'")
    replace_in(path, "anthropic", "elsewhere")
    before = path.stat().st_ino
    assert staff.post(page, filled(staff, page)).status_code == 302
    assert path.stat().st_ino == before


def test_a_broken_file_is_fixed_as_text(staff, lawyer):
    replace_in(lawyer.path / "ABOUT.md", "0.7", "hot")
    page = f"{COUNCILORS}{lawyer.pk}/change/"
    form = filled(staff, page)
    refused = staff.post(page, form | {"text": form["text"].replace("hot", "warm")})
    assert "line 7" in refused.context["form"].non_field_errors()[0]
    assert "temperature: warm" in refused.text
    staff.post(page, form | {"text": form["text"].replace("hot", "1")})
    assert seated("lawyer").temperature == 1


def test_a_stale_form_leads_to_the_difference(staff, lawyer):
    page = f"{COUNCILORS}{lawyer.pk}/change/"
    form = filled(staff, page)
    replace_in(lawyer.path / "ABOUT.md", "The Lawyer", "Barrister")
    conflict_page = staff.post(page, form | {"name": "<b>Counsel"}).url
    shown = staff.get(conflict_page)
    assert "+name: &lt;b&gt;Counsel" in shown.text
    staff.post(conflict_page, {"keep": "mine", "seen": shown.context["seen"]})
    assert seated("lawyer").name == "<b>Counsel"


def test_a_missing_councilor_has_a_page_that_says_so(staff, lawyer):
    (lawyer.path / "ABOUT.md").unlink()
    assert "ABOUT.md is missing" in staff.get(f"{COUNCILORS}{lawyer.pk}/change/").text


def test_create_with_an_avatar_then_duplicate_unshare_and_remove(staff, owner):
    staff.post(f"{COUNCILORS}add/", FIELDS | {"image": SimpleUploadedFile("a.png", png())})
    coach = services.find("coach", owner)
    assert coach.avatar_src in staff.get(COUNCILORS).text
    for action in ("duplicate", "unshare"):
        staff.post(COUNCILORS, {"action": action, "_selected_action": coach.pk})
    assert services.find("coach-copy", owner).avatar == coach.avatar
    assert not services.find("coach", owner).shared

    critic = services.find("critic", owner)
    for row in (coach, critic):
        staff.post(f"{COUNCILORS}{row.pk}/delete/", {"post": "yes"})
    assert {"coach", "critic"} & set(map(str, services.library(owner))) == {"critic"}


def test_staff_do_not_see_other_peoples_private_councilors(client, member, stranger):
    coach = services.create(member, FIELDS)
    stranger.is_staff = True
    stranger.save()
    client.force_login(stranger)
    assert "Coach" not in client.get(COUNCILORS).text
    for page in ("change", "conflict"):
        assert client.get(f"{COUNCILORS}{coach.pk}/{page}/").status_code == 404


@pytest.mark.parametrize("page", [COUNCILORS, COLLECTIONS])
def test_query_counts_do_not_grow_with_rows(staff, owner, tmp_path, page):
    def queries():
        staff.get(page)
        with CaptureQueriesContext(connection) as captured:
            assert staff.get(page).status_code == 200
        return len(captured)

    services.add_collection(str(write_councilor(tmp_path / "first")), owner)
    few = queries()
    for number in range(5):
        services.add_collection(str(write_councilor(tmp_path / f"c{number}")), owner)
    assert queries() == few


def test_what_was_typed_outlives_the_folder(staff, lawyer):
    page = f"{COUNCILORS}{lawyer.pk}/change/"
    typed = filled(staff, page) | {"prompt": "An hour of work"}
    (lawyer.path / "ABOUT.md").unlink()
    assert "An hour of work</textarea>" in staff.post(page, typed).text


def test_a_councilor_whose_backend_cannot_run_is_not_called_ready(staff, owner, loopback):
    loopback.use("anthropic")
    services.create(owner, FIELDS | {"backend": "nowhere"})
    assert "state-ready" in staff.get(COUNCILORS, {"q": "critic"}).text
    page = staff.get(COUNCILORS, {"q": "coach"}).text
    assert "state-ready" not in page
    assert "There is no backend called" in page


def test_a_councilor_that_a_group_can_seat_is_not_called_private(staff, owner, lawyer):
    services.share(lawyer, owner, False, [Group.objects.create(name="Legal")])
    assert "· shared with Legal ·" in staff.get(f"{COUNCILORS}{lawyer.pk}/change/").text
