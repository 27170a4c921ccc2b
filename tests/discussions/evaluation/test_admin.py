import asyncio
from pathlib import Path

import pytest
from asgiref.sync import async_to_sync, sync_to_async
from django.core.files.uploadedfile import SimpleUploadedFile

from billing.models import Charge
from councillib.providers.gateway import Gateway
from discussions.engine import leases
from discussions.engine.jobs import discuss, evaluate
from discussions.engine.runner import Runner
from discussions.models import Discussion, Evaluation
from tests.discussions.evaluation.conftest import answering, questions, role_of
from tests.loopback import Answer

LIST = "/admin/discussions/evaluation/"


@pytest.fixture(autouse=True)
def signed_in(provider, client, owner, monkeypatch):
    monkeypatch.setattr("discussions.engine.jobs.evaluate.WAIT_SECONDS", 0)
    monkeypatch.setattr("discussions.evaluation.run.BEAT_SECONDS", 0.02)
    client.force_login(owner)


def upload(client, text, **fields):
    file = SimpleUploadedFile("q.jsonl", text.encode())
    return client.post(f"{LIST}add/", {"file": file, **fields}, follow=True)


def press(client, act, **fields):
    pk = Evaluation.objects.get().pk
    return client.post(f"{LIST}{pk}/act/", {"act": act, **fields}, follow=True)


@async_to_sync
async def work(when=None, then=None):
    """Does the job that is due. Once `when` holds it calls `then`, or else shuts down."""
    [due] = await sync_to_async(evaluate.due)()
    async with asyncio.timeout(30), Gateway() as gateway:
        job = asyncio.create_task(evaluate.evaluate(due.subject, Runner(gateway, on_server=True)))
        if when:
            while not await sync_to_async(when)():  # noqa: ASYNC110
                await asyncio.sleep(0.005)
            await sync_to_async(then)() if then else job.cancel()
        await asyncio.wait([job])
        assert job.cancelled() or not job.exception()


def hold_the_chair(provider):
    provider.script = answering(chair=lambda n, call: Answer(hold=True))
    return lambda: "chair" in map(role_of, provider.calls)


def test_from_upload_to_deletion(client, provider):
    assert "Estimate for 2 questions" in upload(client, questions(1, 2, 3), limit=2).text
    assert evaluate.due() == []
    assert "0 of 2 questions finished" in press(client, "start", cost_cap="5").text
    assert "is running" in press(client, "start").text
    assert discuss.due() == []
    work()
    page = f"{LIST}{Evaluation.objects.get(cap=5).pk}"
    assert "No difference shown" in client.get(f"{page}/change/").text
    assert "2 of 2" in client.get(LIST).text
    assert client.get(f"{page}/report.json").json()["questions"] == 2
    assert "attachment" in client.get(f"{page}/report.html")["Content-Disposition"]
    client.post(f"{page}/delete/", {"post": "yes"})
    assert not Discussion.objects.exists()
    assert Charge.objects.count() == len(provider.calls)


@pytest.mark.parametrize("ending", ["stop", "shutdown"])
def test_a_question_that_was_cut_short_goes_on_where_it_was(client, provider, ending):
    upload(client, questions(1))
    press(client, "start")
    work(hold_the_chair(provider), (lambda: press(client, "stop")) if ending == "stop" else None)
    if ending == "stop":
        assert "Resume" in press(client, "stop").text
        press(client, "start")
    provider.script, before = answering(), len(provider.calls)
    work()
    assert [role_of(call) for call in provider.calls[before:]] == ["chair"]
    assert Evaluation.objects.get().status == "complete"


def test_a_sweep_that_finds_a_dead_lease_first_ends_nothing(client, monkeypatch):
    upload(client, questions(1))
    press(client, "start")
    Discussion.objects.update(status="running", lease="dead", heartbeat_at=None)
    acquire = leases.acquire

    def after_a_sweep(*args, **kwargs):
        leases.settle_abandoned()
        return acquire(*args, **kwargs)

    monkeypatch.setattr(leases, "acquire", after_a_sweep)
    work()
    assert Evaluation.objects.get().status == "complete"


def test_deleting_it_ends_its_run(client, provider):
    upload(client, questions(1))
    press(client, "start")
    page = f"{LIST}{Evaluation.objects.get().pk}"
    work(hold_the_chair(provider), lambda: client.post(f"{page}/delete/", {"post": "yes"}))
    assert not Discussion.objects.exists()


def test_attachments_come_from_the_upload_and_never_from_the_disk(client):
    Path("notes.txt").write_text("On the server.")
    text = questions(1, attach=str(Path("notes.txt").resolve()))
    assert "Upload that file under Attachments" in upload(client, text).text
    upload(client, text, attachments=[SimpleUploadedFile("notes.txt", b"Uploaded.")])
    assert Discussion.objects.get().attachments.get().source.text == "Uploaded."


def test_models_can_be_the_panel(client):
    page = upload(client, questions(1), models="anthropic:claude-a, anthropic:claude-b")
    assert [seat.model for seat in page.context["report"].seats[:-1]] == ["claude-a", "claude-b"]


def test_other_staff_see_nothing_of_it(client, member):
    upload(client, questions(1))
    page = f"{LIST}{Evaluation.objects.get().pk}"
    member.is_staff = True
    member.save()
    client.force_login(member)
    assert "q.jsonl" not in client.get(LIST).text
    assert client.get(f"{page}/change/").status_code == 404
    assert client.get(f"{page}/report.json").status_code == 404
    assert press(client, "start").status_code == 404
    client.post(f"{page}/delete/", {"post": "yes"})
    assert Evaluation.objects.exists()
