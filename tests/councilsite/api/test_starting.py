import json
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from threading import Barrier
from unittest.mock import Mock

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection

from councilsite.api import bodies, idempotency, start
from discussions.models import Discussion
from tests.councilsite.api.conftest import Caller, refusal
from tests.discussions.driving import TOPIC, discuss, propose, run

ASK = {"topic": TOPIC}


def started(response):
    assert response.status_code == 201, response.content
    return Discussion.objects.get(pk=response.json()["id"])


def test_it_is_queued_for_the_server_and_read_back_as_the_export(api, loopback):
    asked = {**ASK, "mode": "debate", "rounds": 1, "councilors": ["critic"], "cost_cap": 2.1}
    response = api.post("discussions", asked)
    discussion = started(response)
    assert response.json() == {"id": discussion.pk, "status": "queued", "notices": []}
    assert (discussion.owner, discussion.on_server) == (api.user, True)
    assert (discussion.options.cap, loopback.calls) == (Decimal("2.10"), [])

    run(discussion)
    export = api.get(f"discussions/{discussion.pk}").json()
    assert (export["status"], export["mode"]) == ("complete", "debate")
    assert [turn["councilorId"] for turn in export["turns"]] == ["critic"]
    for format, media_type in [("md", "text/markdown"), ("html", "text/html")]:
        text = api.get(f"discussions/{discussion.pk}", format=format)
        assert text["Content-Type"] == f"{media_type}; charset=utf-8"
        assert export["summary"] in text.text


def test_a_form_takes_the_same_fields_and_files(api):
    files = [SimpleUploadedFile("plan.md", b"Ship."), SimpleUploadedFile("b.txt", b"Wait.")]
    fields = {"mode": "verdict", "roles": '{"scholar": "critic"}', "web": "true"}
    discussion = started(api.form("discussions", {**ASK, **fields, "files": files}))
    assert [(a.name, a.content.text) for a in discussion.attachments.all()] == [
        ("plan.md", "Ship."),
        ("b.txt", "Wait."),
    ]
    assert discussion.options.web_search
    assert discussion.seats.get(role="scholar").councilor_id == "critic"

    panel = started(
        api.form("discussions", {**ASK, "councilors": ["critic, creative", "strategist"]})
    )
    assert [seat.councilor_id for seat in panel.seats.all()][:3] == [
        "critic",
        "creative",
        "strategist",
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_is_read_as_editors_save_it(api, encoding):
    body = json.dumps({"topic": "我们应该用微服务吗？"}, ensure_ascii=False).encode(encoding)
    assert started(api.post("discussions", body)).topic == "我们应该用微服务吗？"


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ("", 422, "`topic` is required"),
        ("{'topic': 1}", 400, "line 1 column 2"),
        ("[" * 100_000, 400, "not valid JSON"),
        ("[]", 422, "JSON object"),
        ({"topic": " \0"}, 422, "topic is empty"),
        ({"topic": "x" * 200_001}, 422, "attach the rest"),
        ({"topic": "x" * 30_000_000}, 413, "as files"),
        ({**ASK, "costCap": 1}, 422, "no field called `costCap`. Use topic, "),
        ({**ASK, "paths": ["."]}, 422, "no field called `paths`"),
        ({**ASK, "cost_cap": float("nan")}, 422, "`cost_cap`"),
        ({**ASK, "rounds": 21}, 422, "less than or equal to 20"),
        ({**ASK, "rounds": True}, 422, "`rounds`"),
        ({**ASK, "mode": "chat"}, 422, "Use one of decide, freeform"),
        ({**ASK, "mode": ""}, 422, "`mode`"),
        ({**ASK, "always_debate": True}, 422, "verdict mode"),
        ({**ASK, "councilors": ["critik"]}, 422, "Did you mean critic"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_bad_input_is_explained_and_starts_nothing(api, body, status, words):
    response = api.post("discussions", body)
    assert response.status_code == status
    assert words in response.json()["detail"]
    assert not Discussion.objects.exists()


def test_a_bad_form_is_explained(api, monkeypatch):
    def file():
        return SimpleUploadedFile("plan.md", b"Ship.")

    for fields, status, words in [
        ({"files": "plan.md"}, 422, "-F files=@"),
        ({"file": file()}, 422, "-F files=@"),
        ({"rounds": ["1", "2"]}, 422, "Give it once"),
        ({"infographic": "0"}, 422, "true or false"),
        ({"cost_cap": ""}, 422, "`cost_cap`"),
        ({"councilors": ""}, 422, "`councilors.0`"),
        ({"roles": "scholar"}, 422, "as JSON"),
        ({"files": [file() for _ in range(1001)]}, 413, "send fewer"),
    ]:
        response = api.form("discussions", ASK | fields)
        assert (response.status_code, words in response.json()["detail"]) == (status, True)
    monkeypatch.setattr(bodies, "MAX_UPLOAD_BYTES", 100)
    assert refusal(api.form("discussions", {**ASK, "files": file()})) == (413, "too_large")
    assert not Discussion.objects.exists()


def test_not_even_the_owner_seats_a_path(api, owner, settings):
    folder = str(settings.COUNCIL_STARTERS_DIR / "critic")
    assert Caller(owner).post("discussions", {**ASK, "councilors": [folder]}).status_code == 422


def test_an_unread_link_stops_it_unless_allowed(api, owner, dead_url):
    caller, asked = Caller(owner), {"topic": f"Is {dead_url}/plan sound?"}
    refused = caller.post("discussions", asked)
    assert refusal(refused) == (422, "unread_links")
    assert "private" in refused.json()["detail"]
    assert not Discussion.objects.exists()
    [notice] = caller.post("discussions", {**asked, "allow_unread_links": True}).json()["notices"]
    assert notice in refused.json()["detail"]


def test_a_follow_up_waits_for_the_end_and_inherits(api):
    first = propose(api.user, councilors=["critic"], rounds=1)
    path = f"discussions/{first.pk}/follow-ups"
    assert refusal(api.post(path, ASK)) == (409, "wrong_state")
    run(first)
    second = started(api.post(path, {"topic": "And then?"}))
    assert (second.parent, second.seats.first().councilor_id) == (first, "critic")


def test_a_repeat_starts_nothing_and_keys_are_personal(api, other):
    first = started(api.post("discussions", {**ASK, "rounds": 1}, key="k"))
    assert started(api.post("discussions", {"rounds": 1, **ASK}, key="k")) == first
    assert started(other.post("discussions", {**ASK, "rounds": 1}, key="k")) != first
    assert Discussion.objects.count() == 2
    for key in ("", "k" * 256):
        assert refusal(api.post("discussions", ASK, key=key)) == (422, "invalid")


def test_a_key_is_refused_for_any_other_request(api):
    def send(content, path="discussions", **fields):
        file = SimpleUploadedFile("plan.md", content)
        return api.form(path, {**ASK, **fields, "files": file}, **{"Idempotency-Key": "k"})

    earlier = discuss(api.user, councilors=["critic"], rounds=1)
    assert started(send(b"Ship.")) == started(send(b"Ship."))
    assert refusal(send(b"Wait.")) == (409, "key_reused")
    assert refusal(send(b"Ship.", rounds=3)) == (409, "key_reused")
    assert refusal(send(b"Ship.", f"discussions/{earlier.pk}/follow-ups")) == (409, "key_reused")


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("last_topic", "statuses"), [("a", [201, 201]), ("b", [201, 409])])
def test_simultaneous_repeats_start_one(api, monkeypatch, last_topic, statuses):
    # As in two processes, which share no lock.
    monkeypatch.setattr(idempotency, "_starting", Mock(setdefault=lambda key, lock: lock))
    both_prepared, prepare = Barrier(2, timeout=20), start.prepare
    monkeypatch.setattr(start, "prepare", lambda *a: (prepare(*a), both_prepared.wait())[0])
    api.get("councilors")

    def send(caller, topic):
        try:
            return caller.post("discussions", {"topic": topic}, key="k")
        finally:
            connection.close()

    with ThreadPoolExecutor() as pool:
        responses = list(pool.map(send, [api, Caller(api.user)], ["a", last_topic]))
    assert sorted(response.status_code for response in responses) == statuses
    assert all(Discussion.objects.get().pk in response.text for response in responses)


def test_a_repeat_cannot_begin_to_prepare_while_the_first_does(api, monkeypatch):
    prepare, could = start.prepare, []

    def preparing(*arguments):
        could.append(idempotency._starting[api.user.pk, "api:k"].acquire(blocking=False))
        return prepare(*arguments)

    monkeypatch.setattr(start, "prepare", preparing)
    assert (api.post("discussions", ASK, key="k").status_code, could) == (201, [False])
