import pytest
from asgiref.sync import async_to_sync
from django.utils import timezone

from decisions.models import Delivery
from decisions.notifications import deliveries, inbox
from decisions.notifications.messages import message_of
from discussions.models import Status
from discussions.team import team
from tests.decisions.notifications.receivers import hook_server
from tests.discussions.exports.samples import stored

SITE = "http://council.example.com"


@pytest.fixture
def discussion(owner):
    return stored(owner, title="Pricing", topic="Should we let Quentin go?")


@pytest.fixture
def hook():
    with hook_server() as server:
        yield server


def titles(user):
    return [message_of(row).title for row in inbox.notifications(user)]


def finish(discussion):
    team().runs_ended([discussion.pk], Status.COMPLETE, "")


def deliver():
    """Lets any wait pass, and makes the attempts that one sweep would."""
    Delivery.objects.update(due_at=timezone.now())
    for due in deliveries.due():
        async_to_sync(deliveries.attempt)(due.subject)
