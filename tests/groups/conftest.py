import pytest
from django.contrib.auth.models import Group, User

from discussions.models import Discussion

LEAVING = {
    "removed": lambda group, person: group.user_set.remove(person),
    "own list changed": lambda group, person: person.groups.set([]),
    "own list cleared": lambda group, person: person.groups.clear(),
    "group emptied": lambda group, person: group.user_set.clear(),
    "group deleted": lambda group, person: Group.objects.filter(pk=group.pk).delete(),
}


def group_of(name, *people):
    group = Group.objects.create(name=name)
    group.user_set.add(*people)
    return group


def stored(owner, **fields):
    discussion = Discussion(owner=owner, topic="Raise prices?", status="complete", **fields)
    discussion.thread = discussion.parent.thread if discussion.parent else discussion.pk
    discussion.save()
    return discussion


@pytest.fixture
def people(db, owner):
    return [User.objects.create_user(name) for name in ("ada", "bo", "cy", "di")]


@pytest.fixture
def ada(people):
    return people[0]


@pytest.fixture
def di(people):
    """In no group."""
    return people[3]


@pytest.fixture
def legal(people):
    return group_of("Legal", *people[:3])


@pytest.fixture
def staff(db, owner):
    return User.objects.create_user("staff", is_staff=True)


@pytest.fixture
def discussion(db, owner):
    return stored(owner)


@pytest.fixture(params=LEAVING)
def leave(request):
    return LEAVING[request.param]
