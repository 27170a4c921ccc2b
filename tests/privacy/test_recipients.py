import json
from unittest.mock import Mock

import pytest
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from billing.models import Charge
from billing.sent import Sent
from discussions import grants, services
from discussions.models import Access
from discussions.recipients import recipients
from discussions.transcript.recipient_phrases import NOT_RECORDED
from tests.councilsite.api.conftest import Caller
from tests.discussions.driving import discuss, propose, run
from tests.loopback import Answer

SMALL = {"councilors": ("critic",), "rounds": 1, "summary": False, "backend": "anthropic"}
PLAN = ("plan.txt", b"We close the plant in May.")


def parties(discussion, reader=None):
    return recipients(discussion, reader or discussion.owner)["parties"]


def test_a_folder_of_sources_is_one_pair_of_numbers():
    sent = Sent(question=True, sources=frozenset([*range(5, 3_000), 4_000]))
    assert sent.stored == {"question": 1, "sources": [[5, 2_999], [4_000, 4_000]]}
    assert Sent.of(sent.stored) == sent


@pytest.mark.parametrize("mode", ["decide", "debate", "verdict", "review"])
def test_each_row_names_every_turn_whose_words_its_call_held(owner, vendor, mode):
    discussion = discuss(owner, backend="anthropic", mode=mode, always_debate=mode == "verdict")
    turns = discussion.turns.filter(kind="speech", text__contains="answer number")
    marks = {turn.pk: turn.text.partition(",")[0] + "," for turn in turns}
    held = [{pk for pk, mark in marks.items() if mark in call.prompt} for call in vendor.calls]
    noted = [Sent.of(row.sent).turns for row in Charge.objects.all()]
    assert any(held)
    assert all(any(each <= row for row in noted) for each in held)
    assert set().union(*held) == set().union(*noted) & set(marks)


def test_it_lists_the_host_the_question_the_sources_and_failed_attempts(owner, vendor):
    vendor.queue(Answer(refuse="server"))
    [party] = parties(discuss(owner, uploads=[PLAN], **SMALL | {"rounds": 2}))
    assert party["host"] == vendor.host
    assert (party["attempts"], party["failed"]) == (3, 1)
    assert party["question"]
    assert party["sources"] == ["plan.txt"]
    assert [turn["name"] for turn in party["turns"]] == ["The Critic in round 1"]


def test_a_source_counts_only_once_a_tool_has_read_it(owner, vendor, tmp_path, monkeypatch):
    monkeypatch.setattr("discussions.evidence.selection.FOLDER_TOKENS", 200)
    (tmp_path / "aa.txt").write_text("Word 5.\n" * 500)
    (tmp_path / "zz.txt").write_text("Nothing to do with it.\n" * 500)
    vendor.queue(Answer(tool_calls=[("read_file", {"path": "zz.txt"})]))
    discussion = discuss(owner, "Word 5?", paths=[tmp_path], **SMALL)
    wanted = discussion.attachments.get(name__endswith="zz.txt").pk
    rows = Charge.objects.order_by("pk")
    assert [wanted in Sent.of(row.sent).sources for row in rows] == [False, True]


def test_the_check_and_the_record_add_one_query_to_an_attempt(owner):
    def queries(rounds):
        discussion = propose(owner, **SMALL | {"rounds": rounds})
        with CaptureQueriesContext(connection) as made:
            run(discussion)
        tables = ("privacyrule", "ownaddress", "discussions_attachment")
        return sum(any(table in query["sql"] for table in tables) for query in made)

    assert queries(3) - queries(1) == 2


def test_a_local_call_is_counted_and_not_listed(owner):
    found = recipients(discuss(owner, **SMALL | {"backend": "ollama"}), owner)
    assert (found["inside"], found["parties"]) == (1, [])


def test_what_a_follow_up_sent_of_its_parent_is_listed_under_both(owner):
    first = discuss(owner, uploads=[PLAN], **SMALL | {"backend": "ollama"})
    second = discuss(owner, parent=first, backend="google")
    [own] = parties(second)
    assert own["earlierQuestions"] == [first.pk]
    assert [turn["discussion"] for turn in own["turns"]] == [first.pk]
    services.delete(second)
    [later] = parties(first)
    assert (later["byFollowUp"], later["question"], later["sources"]) == (True, True, ["plan.txt"])


def test_a_reader_learns_nothing_of_what_is_not_shared_with_them(owner, member):
    first = discuss(owner, uploads=[PLAN], **SMALL)
    second = discuss(owner, parent=first)
    discuss(owner, parent=second)
    services.share(second, member, Access.READ)
    [party] = parties(second, member)
    assert (party["sources"], party["turns"], party["earlierQuestions"]) == ([], [], [])
    assert party["unlisted"] == 3


def test_a_blindfold_hides_the_list(client, owner, member):
    discussion = discuss(owner, **SMALL)
    services.share(discussion, member, Access.READ)
    grants.blindfold(discussion, [member])
    client.force_login(member)
    assert "attempt" not in client.get(f"/d/{discussion.pk}/recipients/").text
    assert Caller(member).get(f"discussions/{discussion.pk}/recipients").status_code == 403


def test_no_word_of_a_deleted_discussion_stays_in_the_ledger(
    owner, vendor, monkeypatch, django_capture_on_commit_callbacks
):
    # Clearing the file would commit the test's transaction.
    monkeypatch.setattr("discussions.storage.scrub", Mock())
    topic = f"Close the plant? {vendor.url}/calls"
    discussion = discuss(owner, topic, uploads=[PLAN], **SMALL | {"backend": "ollama"})
    assert [(p["host"], p["purposes"]) for p in parties(discussion)] == [(vendor.host, ["link"])]
    with django_capture_on_commit_callbacks(execute=True):
        services.delete(discussion)
    left = str(list(Charge.objects.values()))
    assert not [word for word in ("plant", "plan.txt", vendor.host) if word in left]


def test_a_suggestion_made_before_the_switch_was_on_is_listed(client, owner, vendor):
    client.force_login(owner)
    form = {"topic": "Should we sell?", "mode": "decide", "draft": "a" * 24}
    client.post("/new/suggest/", form)
    address = client.post("/", form | {"local_only": "true"}).url
    assert "for picking a panel" in client.get(f"{address}recipients/").text


def test_older_rows_say_that_details_were_not_recorded(client, owner):
    discussion = discuss(owner, **SMALL)
    Charge.objects.update(host="", sent=None)
    client.force_login(owner)
    assert NOT_RECORDED in client.get(f"/d/{discussion.pk}/recipients/").text


def test_the_admin_the_api_and_the_command_show_it(client, owner, vendor, capsys):
    discussion = discuss(owner, **SMALL)
    client.force_login(owner)
    assert vendor.host in client.get(f"/admin/discussions/discussion/{discussion.pk}/change/").text
    call_command("history", "last", "--recipients")
    assert f"{vendor.host} (Anthropic)" in capsys.readouterr().out
    call_command("history", "last", "--recipients", "--json")
    answer = Caller(owner).get(f"discussions/{discussion.pk}/recipients")
    assert answer.json() == json.loads(capsys.readouterr().out)


def test_more_turns_take_no_more_queries(owner, vendor):
    def queries(rounds):
        discussion = discuss(owner, **SMALL | {"rounds": rounds})
        with CaptureQueriesContext(connection) as made:
            parties(discussion)
        return len(made)

    assert queries(3) == queries(1)
