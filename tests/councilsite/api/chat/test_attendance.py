"""Requests meet only in the database, so these hold whichever server each one reaches."""

from datetime import timedelta

import pytest
from django.utils import timezone

from councilsite.api.chat import attendance
from councilsite.api.chat.attendance import State
from councilsite.api.chat.models import ChatRequest
from discussions import grants
from discussions.errors import BlindError
from discussions.models import Discussion
from discussions.start.prepare import prepare
from discussions.start.proposal import Proposal


@pytest.fixture
def attend(api):
    def attend(is_retry=None, user=api.user, digest="same", meanwhile=lambda: None):
        def prepared():
            meanwhile()
            return prepare(user, Proposal("Ship it?"))

        return attendance.attend(user, digest, is_retry, prepared)

    return attend


def leave(request):
    attendance.mark(request, State.LEFT)
    attendance.stop_if_deserted(request.discussion_id)


def status(request):
    return Discussion.objects.get(pk=request.discussion_id).status


def age(minutes):
    ChatRequest.objects.update(seen_at=timezone.now() - timedelta(minutes=minutes))


@pytest.mark.parametrize(
    ("state", "joins"),
    [
        (State.LEFT, [False, None, True]),
        (State.WAITING, [None, True]),
        (State.ANSWERED, [True]),
    ],
)
def test_who_joins_an_earlier_request(attend, state, joins):
    for is_retry in (False, None, True):
        first = attend(digest=str(is_retry))
        attendance.mark(first, state)
        second = attend(is_retry, digest=str(is_retry))
        assert (second.discussion_id == first.discussion_id) == (is_retry in joins)


def test_another_person_or_a_later_request_joins_nothing(attend, stranger):
    first = attend()
    assert attend(True, stranger).discussion_id != first.discussion_id
    age(11)
    assert attend(True).discussion_id != first.discussion_id


def test_a_retry_takes_the_epoch_that_lost_its_client(attend):
    epochs = [attend(False) for _ in range(3)]
    leave(epochs[1])
    attendance.mark(epochs[2], State.ANSWERED)
    assert attend(True).discussion_id == epochs[1].discussion_id
    assert status(epochs[1]) == "queued"


def test_a_request_joins_one_that_started_while_its_sources_were_read(attend):
    attend(True, meanwhile=attend)
    assert Discussion.objects.count() == 1


def test_the_run_stops_when_the_last_client_leaves(attend):
    first, second = attend(), attend()
    leave(first)
    assert status(first) == "queued"
    leave(second)
    assert status(first) == "stopped"


def test_a_retry_does_not_resume_past_a_limit(attend):
    leave(attend())
    Discussion.objects.update(stop_reason="The next call could pass its cap.")
    assert status(attend(True)) == "stopped"


def test_every_retry_stays_under_the_first_attempts_cap(attend):
    leave(first := attend())
    leave(attend(True))
    attend(True)
    assert Discussion.objects.get().cap_since == first.discussion.queued_at


def test_a_retry_is_refused_to_a_blindfolded_person(attend, api):
    leave(first := attend())
    grants.blindfold(first.discussion, [api.user])
    with pytest.raises(BlindError):
        attend(True)
    assert status(first) == "stopped"


def test_what_a_dead_servers_client_waited_for_is_stopped_and_later_forgotten(attend):
    request = attend()
    attendance.settle_lapsed()
    assert status(request) == "queued"
    age(1)
    attendance.settle_lapsed()
    assert status(request) == "stopped"
    age(11)
    attendance.settle_lapsed()
    assert not ChatRequest.objects.exists()
