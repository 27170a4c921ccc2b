import pytest

from audit.models import Entry
from tests.discussions.exports.samples import stored

TITLE, TOPIC = "Layoffs", "Should we let Quentin go?"


@pytest.fixture
def discussion(member):
    return stored(member, title=TITLE, topic=TOPIC)


def logged(action, *fields):
    rows = Entry.objects.filter(action=action).order_by("pk")
    return list(rows.values_list(*fields, flat=len(fields) == 1))
