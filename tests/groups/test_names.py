import pytest
from django.contrib.auth.models import User

from councillib import names
from councillib.errors import CouncilError
from tests.groups.conftest import group_of


@pytest.mark.parametrize("typed", ["legal", " Legal ", "group:LEGAL", 'group:"Legal"'])
def test_a_group_is_found_with_or_without_its_prefix(legal, typed):
    assert names.find(typed) == legal


def test_a_name_that_a_person_and_a_group_share_is_never_guessed(legal):
    namesake = User.objects.create_user("legal")
    with pytest.raises(CouncilError, match='Write @legal or group:"Legal"'):
        names.find("legal")
    assert names.find("@legal") == namesake
    assert names.find("group:legal") == legal


@pytest.mark.parametrize("name", ["Équipe", 'The "A" team', "CN=a,OU=b", "group:x", "@ada", "ada"])
def test_an_exact_name_leads_back_to_its_group(ada, name):
    group = group_of(name)
    assert names.find(names.exact(group)) == group


@pytest.mark.parametrize("typed", ["équipe (r&d)", "ÉQUIPE (R&D)"])
def test_any_letter_case_holds_beyond_ascii(db, typed):
    group = group_of("Équipe (R&D)")
    assert names.find(typed) == group
    assert names.groups_called(typed).get() == group


def test_letter_case_tells_twins_apart(db):
    lower, _ = User.objects.create_user("ann"), User.objects.create_user("Ann")
    assert names.find("ann") == lower
    with pytest.raises(CouncilError, match="more than one"):
        names.find("ANN")


def test_a_list_is_split_at_spaces_only_outside_a_groups_name(people):
    design, odd = group_of("Design team"), group_of("CN=a,OU=b")
    typed = 'ada @bo; design team,, group:"CN=a,OU=b" cy'
    assert names.find_all(names.split(typed)) == [*people[:2], design, odd, people[2]]


@pytest.mark.parametrize(
    ("typed", "says"), [("zed", "Nobody here is called “zed”"), ("group:ada", "no group called")]
)
def test_an_unknown_name_is_refused(ada, typed, says):
    with pytest.raises(CouncilError, match=says):
        names.find(typed)
