import threading
import time

import pytest
from django.contrib.auth.models import User
from django.db import connection, transaction
from django.urls import reverse

from councillib.errors import CouncilError
from decisions import export, polls
from decisions.models import Invitation, Notification
from discussions import access, services
from discussions.errors import BlindError
from discussions.models import Access, Blindfold
from tests.groups.conftest import group_of, stored


def asked():
    return sorted(Invitation.objects.values_list("user__username", flat=True))


def test_asking_a_group_asks_its_active_members_but_not_the_asker(client, discussion, owner, legal):
    legal.user_set.add(owner)
    User.objects.filter(username="cy").update(is_active=False)
    client.force_login(owner)
    client.post(reverse("decisions:invite", args=[discussion.pk]), {"people": "legal, ada"})
    assert asked() == ["ada", "bo"]
    assert not access.is_blind(owner, discussion)


def test_a_group_with_nobody_to_ask_is_refused(discussion, owner):
    with pytest.raises(CouncilError, match="nobody to ask in Solo"):
        polls.invite(discussion, [group_of("Solo", owner)])


@pytest.mark.parametrize("from_their_side", [False, True])
def test_a_joiner_is_asked_and_sees_no_view_first(discussion, legal, ada, di, from_their_side):
    polls.invite(discussion, [legal])
    polls.give_view(discussion, ada, "Yes", 80)
    di.groups.add(legal) if from_their_side else legal.user_set.add(di)
    with pytest.raises(BlindError):
        access.find(di, discussion.pk)
    assert Notification.objects.filter(user=di, kind="invitation").count() == 1
    assert polls.give_view(discussion, di, "No", 60).blind


def test_a_joiner_who_could_already_read_is_not_counted_as_blind(discussion, legal, ada, di):
    services.share(discussion, di, Access.READ)
    polls.invite(discussion, [legal])
    polls.give_view(discussion, ada, "Yes", 80)
    legal.user_set.add(di)
    assert not polls.give_view(discussion, di, "No", 60).blind


@pytest.mark.parametrize(
    "end", [lambda d, group: polls.close(d), lambda d, group: services.share(d, group, Access.NONE)]
)
def test_nobody_is_asked_once_it_is_closed_or_unshared(discussion, legal, di, end):
    polls.invite(discussion, [legal])
    end(discussion, legal)
    legal.user_set.add(di)
    assert "di" not in asked()
    assert not Blindfold.objects.exists()


def test_a_leaver_keeps_nothing_and_is_not_waited_for(discussion, owner, legal, ada, leave):
    polls.invite(discussion, [legal])
    later = stored(owner, parent=discussion)
    services.share(later, ada, Access.READ)
    leave(legal, ada)
    assert not access.level_of(ada, discussion)
    assert access.find(ada, later.pk) == later
    assert "ada" not in asked()


def test_a_leaver_who_was_also_asked_by_name_stays_blind(discussion, legal, ada, leave):
    polls.invite(discussion, [legal, ada])
    leave(legal, ada)
    assert access.is_blind(ada, discussion)
    assert polls.give_view(discussion, ada, "Yes", 80).blind


def test_a_leavers_view_stays(discussion, owner, legal, ada):
    polls.invite(discussion, [legal])
    polls.give_view(discussion, ada, "Yes", 80)
    legal.user_set.remove(ada)
    assert export.poll_for(discussion, owner, blind=False)["answered"] == 1
    assert not access.level_of(ada, discussion)


def test_the_last_way_in_takes_the_blindfold_with_it(discussion, legal, ada):
    polls.invite(discussion, [legal])
    services.share(discussion, None, Access.READ)
    legal.user_set.remove(ada)
    assert access.is_blind(ada, discussion)
    services.share(discussion, None, Access.NONE)
    assert not access.is_blind(ada, discussion)


@pytest.mark.parametrize("anonymous", [False, True])
def test_leaving_and_coming_back_is_no_way_round_the_blindfold(discussion, legal, ada, anonymous):
    polls.invite(discussion, [legal], anonymous=anonymous)
    legal.user_set.remove(ada)
    legal.user_set.add(ada)
    assert access.is_blind(ada, discussion)


def test_an_anonymous_poll_counts_people_and_not_names(discussion, people):
    pair = group_of("Pair", *people[:2])
    with pytest.raises(CouncilError, match="needs 3 people"):
        polls.invite(discussion, [pair, *people[:2]], anonymous=True)


def test_leaving_an_anonymous_poll_does_not_tell_who_answered(discussion, owner, legal, people):
    polls.invite(discussion, [legal], anonymous=True)
    polls.give_view(discussion, people[0], "Yes", 80)

    def seen():
        discussion.refresh_from_db()
        return discussion.team_version, export.poll_for(discussion, owner, blind=False)

    before = seen()
    for person in people[:2]:
        legal.user_set.remove(person)
        assert seen() == before


def test_a_joiner_only_reads_an_anonymous_poll_that_is_on_show(discussion, legal, people, di):
    polls.invite(discussion, [legal], anonymous=True)
    for person in people[:3]:
        polls.give_view(discussion, person, "Yes", 80)
    legal.user_set.add(di)
    assert access.find(di, discussion.pk) == discussion
    with pytest.raises(CouncilError, match="not been asked"):
        polls.give_view(discussion, di, "No", 60)


def test_a_full_poll_does_not_stop_anyone_joining(discussion, legal, di, monkeypatch):
    monkeypatch.setattr(polls, "MOST_PEOPLE", 3)
    polls.invite(discussion, [legal])
    legal.user_set.add(di)
    assert asked() == ["ada", "bo", "cy"]
    assert access.find(di, discussion.pk) == discussion


@pytest.mark.skipif(connection.vendor == "sqlite", reason="SQLite has one writer at a time.")
@pytest.mark.django_db(transaction=True)
def test_someone_who_joins_while_the_group_is_being_asked_is_asked(discussion, legal, di):
    def ask():
        polls.invite(discussion, [legal])
        connection.close()

    def is_waiting():
        with connection.cursor() as cursor:
            cursor.execute("SELECT count(*) FROM pg_locks WHERE NOT granted")
            return cursor.fetchone()[0]

    asking, deadline = threading.Thread(target=ask), time.monotonic() + 20
    with transaction.atomic():
        legal.user_set.add(di)
        asking.start()
        while asking.is_alive() and not is_waiting() and time.monotonic() < deadline:
            time.sleep(0.01)
    asking.join(20)
    assert access.is_blind(di, discussion)
