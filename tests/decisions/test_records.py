"""The decision, its history and its outcome, through the services and the portal."""

import json

import pytest
from django.core.files.base import ContentFile
from django.utils import timezone

from councillib.errors import CouncilError
from decisions import polls, records
from decisions.models import Decision, Revision, Score
from discussions import access, services
from discussions.errors import WrongStateError
from discussions.exports import files
from discussions.imports import importer
from discussions.models import Access
from discussions.transcript.document import document
from tests.decisions.stored import advised
from tests.discussions.exports.elements import assert_inert
from tests.discussions.exports.samples import HOSTILE

HTMX = {"HX-Request": "true"}


@pytest.fixture
def discussion(owner, client):
    client.force_login(owner)
    return advised(owner)


def exported(discussion, reader):
    discussion.refresh_from_db()
    return document(discussion, reader)["decision"]


def found(user, words=""):
    return [each.option for each in records.page(records.search(user, words), 10)]


def test_a_change_keeps_the_earlier_version_and_what_it_does_not_name(discussion, owner):
    records.record(discussion, owner, option="raise", reason="Costs rose.", likelihood=70)
    records.record(discussion, owner, option="Raise for new customers only")
    decision = exported(discussion, owner)
    assert [each["option"] for each in decision["history"]] == ["Raise", decision["option"]]
    assert (decision["reason"], decision["likelihood"]) == ("Costs rose.", 70)
    assert decision["decidedBy"] == "owner"


def test_the_same_request_again_adds_no_version(discussion, owner):
    for _ in range(2):
        records.record(discussion, owner, 0, option="Raise")
    assert Revision.objects.count() == 1


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"option": " \0"}, "Choose an option"),
        ({"review_on": "2027-02-30"}, "YYYY-MM-DD"),
        ({"review_on": "0027-02-03"}, "Check the year"),
        ({"likelihood": 101}, "0 to 100"),
        ({"reason": "x" * 5001}, "5,000"),
        ({"decided_by": "x" * 201}, "200"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_stored(discussion, owner, given, said):
    with pytest.raises(CouncilError, match=said):
        records.record(discussion, owner, **{"option": "Raise", **given})
    assert not Decision.objects.exists()


def test_an_outcome_ends_the_poll_and_lifts_every_blindfold(discussion, owner, member):
    polls.invite(discussion, [member])
    records.record(discussion, owner, option="Raise")
    assert exported(discussion, member) is None
    assert found(member) == []
    records.record_outcome(discussion, owner, outcome="Churn rose.", right_option="hold")
    assert exported(discussion, member)["rightOption"] == "Hold"
    with pytest.raises(WrongStateError, match="stand as they are"):
        polls.give_view(discussion, member, "Hold", 100)


@pytest.mark.parametrize(("right", "said"), [("Rase", "not an option"), ("", "Say what happened")])
def test_a_refused_outcome_leaves_the_poll_open(discussion, owner, member, right, said):
    polls.invite(discussion, [member])
    records.record(discussion, owner, option="Raise")
    with pytest.raises(CouncilError, match=said):
        records.record_outcome(discussion, owner, right_option=right)
    assert not polls.poll_of(discussion).settled


def test_an_outcome_needs_a_decision_and_a_council_that_has_finished(owner):
    running = advised(owner, status="running", heartbeat_at=timezone.now())
    with pytest.raises(WrongStateError, match="No decision"):
        records.record_outcome(running, owner, outcome="Fine.")
    records.record(running, owner, option="Raise")
    with pytest.raises(WrongStateError, match="still meeting"):
        records.record_outcome(running, owner, outcome="Fine.")


def test_those_due_come_first_with_the_longest_overdue_on_top(owner):
    dates = {"old": "2001-01-01", "done": "2000-01-01", "today": str(timezone.localdate())}
    for option, day in (dates | {"later": "2199-01-01", "undated": ""}).items():
        records.record(each := advised(owner), owner, option=option, review_on=day)
        if option == "done":
            records.record_outcome(each, owner, right_option="cannot tell")
    assert found(owner) == ["old", "today", "undated", "later", "done"]


@pytest.mark.parametrize(
    ("words", "is_found"),
    [("PRIC cafe", True), ("値上げ", True), ("tariff", True), ("cafe tea", False), ("%", False)],
)
def test_search_reads_the_question_the_title_and_the_record(owner, stranger, words, is_found):
    records.record(advised(owner, title="Tariffs"), owner, option="Raise", reason="Café 値上げする")
    assert bool(found(owner, words)) is is_found
    assert found(stranger, words) == []


def test_the_form_starts_from_the_recommendation(discussion, client):
    page = client.get(f"/d/{discussion.pk}/decision/", headers=HTMX)
    assert 'name="option" value="Raise"' in page.text


def test_a_stale_form_saves_nothing_until_it_is_sent_again(discussion, owner, client):
    records.record(discussion, owner, option="Raise")
    address = f"/d/{discussion.pk}/decision/"
    refused = client.post(address, {"version": 0, "option": "Cut"}, headers=HTMX)
    assert Decision.objects.get().option == "Raise"
    assert 'name="version" value="1"' in refused.text
    client.post(address, {"version": 1, "option": "Cut"}, headers=HTMX)
    assert Decision.objects.get().option == "Cut"


@pytest.mark.parametrize("form", ["decision", "outcome"])
def test_only_the_owner_records(discussion, owner, member, client, form):
    records.record(discussion, owner, option="Raise")
    services.share(discussion, member, Access.TAKE_PART)
    client.force_login(member)
    sent = {"version": 1, "option": "Cut", "outcome": "Bad."}
    assert client.post(f"/d/{discussion.pk}/{form}/", sent).status_code == 404
    assert f"/{form}/" not in client.get(f"/d/{discussion.pk}/team/").text


def test_typed_words_stay_text_on_every_page(owner, client):
    client.force_login(owner)
    discussion = advised(owner, {HOSTILE: ("<script>a", 70)}, ("<script>a", 80), [], title=HOSTILE)
    texts = dict.fromkeys(("reason", "expected", "decided_by"), HOSTILE)
    records.record(discussion, owner, option="<script>a", **texts)
    records.record_outcome(discussion, owner, outcome=HOSTILE, right_option="<script>a")
    own = [f"/d/{discussion.pk}/{page}" for page in ("team/", "decision/", "outcome/")]
    admin = f"/admin/decisions/decision/in/{discussion.pk}/"
    for address in (*own, admin, "/decisions/?q=script", "/decisions/track-record/"):
        page = client.get(address).text
        assert "&lt;" in page, address
        assert "<script>a" not in page, address


def test_deleting_a_discussion_says_and_does_that_its_record_goes_too(discussion, owner, client):
    records.record(discussion, owner, option="Raise")
    records.record_outcome(discussion, owner, right_option="Raise")
    assert "views and comments, go too" in client.get(f"/d/{discussion.pk}/").text
    client.post(f"/d/{discussion.pk}/delete/")
    assert [model.objects.count() for model in (Decision, Revision, Score)] == [0, 0, 0]


def test_an_imported_export_keeps_its_decision(discussion, owner, member):
    records.record(discussion, owner, option="Raise")
    file = ContentFile(json.dumps(document(discussion, owner)).encode(), "one.json")
    importer.import_files([file], member)
    assert exported(access.find(member, "last"), member) == exported(discussion, owner)


@pytest.mark.parametrize("format", ["md", "html"])
def test_the_readable_exports_hold_the_decision_and_its_outcome(discussion, owner, format):
    assert "The decision" not in files.render(discussion, owner, format)
    records.record(discussion, owner, option="Hold", reason="Churn is high.", likelihood=35)
    records.record_outcome(discussion, owner, outcome="Nobody left.")
    text = files.render(discussion, owner, format)
    said = [
        "The decision",
        "Churn is high.",
        "Likelihood",
        "Nobody left.",
        "Cannot tell",
        "It pays.",
    ]
    assert sorted(said, key=text.index) == said


@pytest.mark.parametrize("format", ["md", "html"])
def test_no_export_shows_the_decision_to_the_blindfolded(discussion, owner, member, format):
    records.record(discussion, owner, option="Hold", reason="Churn is high.")
    polls.invite(discussion, [member])
    assert "Churn" not in files.render(discussion, member, format)


def test_a_decision_stays_text_in_the_exports(discussion, owner):
    records.record(
        discussion, owner, option="Hold", reason=f"Because:\n{HOSTILE}", expected="2 * <b>"
    )
    assert_inert(files.render(discussion, owner, "html"), allowed=["style"])
    markdown = files.render(discussion, owner, "md")
    assert "**Why:**\n\n```" in markdown
    assert "**Expected:** 2 \\* &lt;b>" in markdown


@pytest.mark.parametrize("odd", ["Hold", ["Hold"], {"option": "Hold"}])
def test_an_imported_decision_of_another_shape_is_left_to_the_json(discussion, owner, odd):
    discussion.imported = {"keys": {"decision": odd}}
    assert "The decision" not in files.render(discussion, owner, "md")
