"""Asking the team, and what each person may then see."""

import json

import pytest

from councillib.errors import CouncilError
from decisions import polls
from discussions import access, services
from discussions.access import Permission
from discussions.errors import BlindError, ForbiddenError, WrongStateError
from discussions.models import Access
from discussions.transcript.document import document
from tests.decisions.conftest import SECRET
from tests.discussions.driving import discuss, propose


def seen(discussion, reader):
    discussion.refresh_from_db()
    return document(discussion, reader)


def test_an_invited_person_sees_the_question_sources_and_options_and_no_view(decided, people):
    ada, bo, *_ = people
    polls.invite(decided, [ada, bo])
    polls.give_view(decided, bo, "Raise", 90, SECRET)
    shown = seen(decided, ada)
    assert shown["topic"] == decided.topic
    assert shown["sources"][0]["name"] == "plan.txt"
    assert shown["poll"]["options"] == ["Raise", "Do nothing"]
    assert shown["recommendation"]["option"] is None
    assert SECRET not in json.dumps(shown)
    with pytest.raises(BlindError, match="your own view first"):
        access.find(ada, decided.pk)


@pytest.mark.parametrize(
    "lift",
    [
        lambda discussion, ada: polls.give_view(discussion, ada, "do nothing", 55),
        polls.decline,
        lambda discussion, ada: polls.close(discussion),
    ],
)
def test_answering_declining_or_closing_shows_it_all(decided, people, lift):
    polls.invite(decided, people)
    lift(decided, people[0])
    assert SECRET in seen(decided, people[0])["summary"]
    assert access.level_of(people[0], decided) == Access.COMMENT


def test_the_owner_can_go_blind_and_still_steer(decided, owner):
    polls.invite(decided, [owner])
    assert seen(decided, owner)["summary"] is None
    assert access.may(owner, Permission.STEER, decided)
    assert not access.may(owner, Permission.READ, decided, admin=True)


def test_a_blindfold_covers_the_follow_ups_and_not_what_came_before(decided, owner, people):
    ada = people[0]
    second = discuss(owner, "And in May?", parent=decided)
    third = discuss(owner, "And in June?", parent=second)
    for each in (decided, second, third):
        services.share(each, None, Access.READ)
    polls.invite(second, [ada])
    assert list(access.visible(ada)) == [decided]
    assert set(access.visible(ada, Permission.SEE_QUESTION)) == {decided, second}


def test_an_invitation_lowers_no_share(decided, people):
    services.share(decided, people[0], Access.TAKE_PART)
    polls.invite(decided, people)
    assert access.level_of(people[0], decided) == Access.TAKE_PART


def test_inviting_twice_blinds_nobody_again(decided, people):
    polls.invite(decided, people)
    polls.decline(decided, people[0])
    assert polls.invite(decided, people) == []
    assert not access.is_blind(people[0], decided)


def test_a_changed_view_keeps_the_first_and_moves_on_the_map(decided, owner, people):
    polls.invite(decided, people)
    polls.give_view(decided, people[0], "Do nothing", 70, "Churn.")
    polls.give_view(decided, people[0], "Raise", 60)
    shown = seen(decided, owner)
    [view] = shown["poll"]["stances"]
    assert view["option"] == "Raise"
    assert view["first"] == {
        "option": "Do nothing",
        "confidence": 70,
        "reason": "Churn.",
        "blind": True,
    }
    assert shown["positionMap"]["people"] == [
        {"name": "ada", "count": 1, "first": "Do nothing", "last": "Raise"}
    ]


def test_a_view_is_not_called_blind_if_its_author_could_read_before(decided, people):
    services.share(decided, people[0], Access.READ)
    polls.invite(decided, people)
    assert not polls.give_view(decided, people[0], "Raise", 70).blind


def test_a_reader_who_was_not_asked_cannot_give_a_view(decided, people):
    services.share(decided, None, Access.TAKE_PART)
    polls.invite(decided, people[1:])
    with pytest.raises(ForbiddenError, match="not been asked"):
        polls.give_view(decided, people[0], "Raise", 70)


@pytest.mark.parametrize(("option", "sure"), [("Cut", 50), ("", 50), ("Raise", 101)])
def test_a_refused_view_lifts_no_blindfold(decided, people, option, sure):
    polls.invite(decided, people)
    with pytest.raises(CouncilError):
        polls.give_view(decided, people[0], option, sure)
    assert access.is_blind(people[0], decided)


def test_options_stay_once_someone_has_chosen(decided, people):
    polls.invite(decided, people, ["Yes", "No"])
    polls.give_view(decided, people[0], "Yes", 70)
    with pytest.raises(WrongStateError, match="they stay"):
        polls.invite(decided, people, ["Yes", "Later"])


def test_an_anonymous_poll_names_nobody_even_to_its_owner(decided, owner, people):
    polls.invite(decided, people, anonymous=True)
    for person in people[:2]:
        polls.give_view(decided, person, "Raise", 70, SECRET)
    assert seen(decided, owner)["poll"]["stances"] == []
    assert "people" not in (seen(decided, owner)["positionMap"] or {})
    polls.give_view(decided, people[2], "Do nothing", 70)
    shown = seen(decided, owner)
    assert {(each["user"], each["name"]) for each in shown["poll"]["stances"]} == {(None, None)}
    assert {each["state"] for each in shown["poll"]["people"]} == {None}
    assert [each["name"] for each in shown["positionMap"]["people"]] == ["2 people", "1 person"]


def test_anonymity_cannot_be_undone_by_the_owner(decided, people, member):
    with pytest.raises(CouncilError, match="needs 3 people"):
        polls.invite(decided, people[:1], anonymous=True)
    polls.invite(decided, people, anonymous=True)
    with pytest.raises(WrongStateError, match="that stays"):
        polls.invite(decided, people, anonymous=False)
    polls.give_view(decided, people[0], "Raise", 70)
    polls.close(decided)
    assert seen(decided, decided.owner)["poll"]["stances"] == []
    for person in people[1:3]:
        polls.give_view(decided, person, "Raise", 70)
    with pytest.raises(WrongStateError, match="would stand out"):
        polls.invite(decided, [member])


def test_the_count_of_those_asked_does_not_give_the_owners_view_away(decided, owner, people):
    polls.invite(decided, people, anonymous=True)
    polls.give_view(decided, owner, "Raise", 70)
    assert seen(decided, people[0])["poll"]["invited"] == len(people)


def test_nobody_pays_for_a_follow_up_that_would_be_hidden_from_them(decided, owner, member):
    services.share(decided, member, Access.TAKE_PART)
    later = propose(owner, parent=decided)
    polls.invite(later, [member])
    with pytest.raises(BlindError, match="later in this thread"):
        propose(member, parent=decided, ask="chair")
    polls.decline(later, member)
    assert access.may(member, Permission.READ, propose(member, parent=decided, ask="chair"))


def test_someone_whose_access_is_removed_is_not_left_blind(decided, people):
    polls.invite(decided, people)
    services.share(decided, people[0], Access.NONE)
    assert not access.is_blind(people[0], decided)
    assert not access.may(people[0], Permission.SEE_QUESTION, decided)
