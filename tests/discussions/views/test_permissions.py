import pytest
from django.contrib.auth.models import AnonymousUser

from discussions import access, services
from discussions.access import Permission
from discussions.errors import ForbiddenError, NotFoundError
from discussions.models import Access, AdminReading, Discussion, Status
from tests.discussions.driving import propose

READ = AdminReading.What.TRANSCRIPT


@pytest.fixture
def discussion(member, loopback):
    loopback.use("anthropic")
    return propose(member, from_command=False)


def held(user, discussion, **where):
    return {each.name for each in Permission if access.may(user, each, discussion, **where)}


def test_each_level_has_its_permissions(discussion, member, stranger):
    assert held(member, discussion) == set(Permission.__members__)
    assert held(stranger, discussion) == set()
    services.share(discussion, stranger, Access.READ)
    assert held(stranger, discussion) == (reading := {"SEE_QUESTION", "READ"})
    services.share(discussion, stranger, Access.COMMENT)
    assert held(stranger, discussion) == reading | {"COMMENT"}
    services.share(discussion, None, Access.TAKE_PART)
    assert held(stranger, discussion) == reading | {"COMMENT", "INTERJECT", "FOLLOW_UP"}
    assert held(AnonymousUser(), discussion) == set()


def test_a_superuser_may_do_anything_only_in_the_admin(discussion, owner, stranger):
    stranger.is_staff = True
    assert held(owner, discussion, admin=True) == set(Permission.__members__)
    assert held(owner, discussion) == set()
    assert held(stranger, discussion, admin=True) == set()


def test_only_a_reader_learns_that_it_exists(discussion, stranger):
    with pytest.raises(NotFoundError):
        access.find(stranger, discussion.pk, Permission.DELETE)
    services.share(discussion, stranger, Access.READ)
    with pytest.raises(ForbiddenError, match="not delete it"):
        access.find(stranger, discussion.pk, Permission.DELETE)


@pytest.mark.parametrize(
    "read", [lambda user: access.visible(user).get(), lambda user: access.find(user, "last")]
)
def test_every_read_settles_a_run_whose_command_died(discussion, member, read):
    Discussion.objects.update(on_server=False, status=Status.RUNNING)
    assert read(member).status == Status.INTERRUPTED


def test_every_change_of_access_raises_the_version(discussion, stranger):
    changes = [(who, level) for who in (stranger, None) for level in (1, 2, 0)]
    for number, (who, level) in enumerate(changes, 1):
        services.share(discussion, who, Access(level))
        assert Discussion.objects.get().access_version == number


def test_a_superusers_reading_is_shown_to_the_owner_alone(
    client, discussion, owner, member, stranger
):
    for _ in range(2):
        access.record_reading(owner, discussion, READ)
    services.share(discussion, stranger, Access.READ)
    owner.delete()
    client.force_login(member)
    assert client.get(discussion.get_absolute_url()).text.count("<bdi>owner</bdi> read it") == 1
    client.force_login(stranger)
    assert "superuser" not in client.get(discussion.get_absolute_url()).text


def test_reading_what_is_shared_is_not_recorded(discussion, owner, member):
    earlier = propose(member, from_command=False)
    services.share(discussion, owner, Access.READ)
    access.record_reading(owner, discussion, READ, earlier=[earlier.pk])
    assert AdminReading.objects.get().discussion == earlier
