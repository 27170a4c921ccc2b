import pytest
from pydantic import TypeAdapter

from councilsite.api.discussions import Export
from discussions import services
from discussions.models import Access, Discussion
from tests.councilsite.api.conftest import Caller, refusal
from tests.discussions.driving import TOPIC, discuss, propose, run
from tests.discussions.exports import samples
from tests.loopback import Answer

SMALL = {"councilors": ["critic"], "rounds": 1}
TAKING_PART = [("interjections", {"text": "Hello"}), ("follow-ups", {"topic": TOPIC})]
OWNING = [(action, "") for action in ("stop", "wrap-up", "resume", "turns/1/retry", "turns/1/skip")]


def ids(response):
    return [item["id"] for item in response.json()["items"]]


def test_the_list_pages_filters_and_searches(api, other):
    old = discuss(api.user, "Are penguins birds?", **SMALL)
    new, shared, _hidden = (
        propose(api.user, mode="debate"),
        propose(other.user),
        propose(other.user),
    )
    services.share(shared, api.user, Access.READ)

    everything = api.get("discussions")
    assert ids(everything) == [shared.pk, new.pk, old.pk]
    assert [item["yours"] for item in everything.json()["items"]] == [False, True, True]
    page = api.get("discussions", limit=1, offset=1)
    assert (ids(page), page.json()["count"]) == ([new.pk], 3)
    assert ids(api.get("discussions", status="complete")) == [old.pk]
    assert ids(api.get("discussions", mode="debate")) == [new.pk]
    [hit] = api.get("discussions", q="penguin").json()["items"]
    assert (hit["id"], hit["snippet"]) == (old.pk, "Are penguins birds?")
    assert ids(other.get("discussions", q="penguin")) == []


@pytest.mark.parametrize("query", [{"search": "x"}, {"limit": 0}, {"status": "done"}])
def test_a_wrong_parameter_is_named(api, query):
    response = api.get("discussions", **query)
    assert refusal(response) == (422, "invalid")
    assert f"`{next(iter(query))}`" in response.json()["detail"]


@pytest.mark.parametrize("mode", ["decide", "debate", "verdict", "review"])
def test_the_export_is_as_the_reference_describes_it(api, mode):
    export = api.get(f"discussions/{discuss(api.user, mode=mode).pk}").json()
    assert TypeAdapter(Export).validate_python(export, strict=True) == export


def test_a_stranger_finds_nothing_and_nor_does_the_sites_owner(api, other, owner):
    path = f"discussions/{propose(api.user).pk}"
    for caller in (other, Caller(owner)):
        responses = [caller.get(path), caller.get(f"{path}/events"), caller.delete(path)]
        responses += [caller.post(f"{path}/{act}", body) for act, body in TAKING_PART + OWNING]
        assert {refusal(response) for response in responses} == {(404, "not_found")}


@pytest.mark.parametrize(
    ("access", "forbidden"), [(Access.READ, TAKING_PART + OWNING), (Access.TAKE_PART, OWNING)]
)
def test_a_guest_does_only_what_was_shared(api, other, access, forbidden):
    discussion = propose(api.user)
    services.share(discussion, other.user, access)
    path = f"discussions/{discussion.pk}"
    assert other.get(path).status_code == 200
    assert refusal(other.delete(path)) == (403, "forbidden")
    for action, body in TAKING_PART + OWNING:
        status = other.post(f"{path}/{action}", body).status_code
        assert (status == 403) == ((action, body) in forbidden)


def test_an_interjection_is_heard_once_and_not_after_the_end(api, loopback):
    discussion = propose(api.user, **SMALL)
    path, said = f"discussions/{discussion.pk}/interjections", {"text": " We are four. "}
    first = api.post(path, said, key="k")
    assert (first.status_code, first.json()) == (201, api.post(path, said, key="k").json())
    assert refusal(api.post(path, {"text": "Five."}, key="k")) == (409, "key_reused")
    assert refusal(api.post(path, {"text": "Hi" + "\f" * 10_000})) == (422, "invalid")
    run(discussion)
    assert any(call.prompt.count("We are four.") == 1 for call in loopback.calls)
    assert discussion.turns.filter(kind="interjection").count() == 1
    assert refusal(api.post(path, said)) == (409, "too_late")


def test_a_cap_too_small_for_one_call_is_raised_on_resuming(api):
    question = {"topic": TOPIC, "cost_cap": 0.01, **SMALL}
    discussion = Discussion.objects.get(pk=api.post("discussions", question).json()["id"])
    path = f"discussions/{discussion.pk}"
    run(discussion)
    assert "higher cap" in api.get(path).json()["stopReason"]
    assert refusal(api.post(f"{path}/resume", {"cost_cap": 0})) == (422, "invalid")
    assert api.post(f"{path}/resume", {"cost_cap": 4}).status_code == 202
    run(discussion)
    assert api.get(path).json()["status"] == "complete"


def test_stop_resume_retry_and_wrap_up(api, loopback):
    discussion = propose(api.user, councilors=["critic", "creative"], rounds=1)
    path = f"discussions/{discussion.pk}"

    def status_after(action):
        response = api.post(f"{path}/{action}")
        assert response.status_code == 202
        return response.json()["status"]

    assert status_after("stop") == "stopped"
    assert refusal(api.post(f"{path}/wrap-up")) == (409, "wrong_state")
    assert status_after("resume") == "queued"
    loopback.script = lambda call: Answer(refuse="bad_key") if call.protocol == "google" else None
    run(discussion)
    [failed] = [turn for turn in api.get(path).json()["turns"] if "error" in turn]
    assert refusal(api.post(f"{path}/turns/{10**30}/retry")) == (409, "wrong_state")
    assert status_after(f"turns/{failed['id']}/retry") == "queued"
    assert status_after("wrap-up") == "queued"
    assert Discussion.objects.get().wrap_up


def test_a_retry_takes_another_model(api):
    discussion = samples.troubled(api.user)
    turn = discussion.turns.get(kind="speech", status="failed")
    choice = {"backend": "google", "model": "gemini-flash-latest"}
    assert api.post(f"discussions/{discussion.pk}/turns/{turn.pk}/retry", choice).status_code == 202
    assert discussion.seats.get(number=2).voice == "google/gemini-flash-latest"


def test_only_a_councilor_who_is_speaking_can_be_skipped(api):
    discussion = samples.stored(api.user, status="running", on_server=True)
    done, stalled = (
        samples.say(discussion, 1, "Yes."),
        samples.say(discussion, 2, "", status="running"),
    )
    turns = f"discussions/{discussion.pk}/turns"
    assert refusal(api.post(f"{turns}/{done.pk}/skip")) == (409, "wrong_state")
    assert api.post(f"{turns}/{stalled.pk}/skip").status_code == 202
    assert Discussion.objects.get().skipped_seats == [2]


def test_delete_takes_an_id_and_never_last(api):
    discussion = propose(api.user)
    assert refusal(api.delete("discussions/last")) == (404, "not_found")
    assert api.delete(f"discussions/{discussion.pk}").status_code == 204
    assert not Discussion.objects.exists()
