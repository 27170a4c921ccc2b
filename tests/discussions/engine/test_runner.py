import asyncio
import time
from datetime import timedelta

import pytest
from asgiref.sync import async_to_sync
from django.utils import timezone

from billing.models import Charge
from councillib.providers.gateway import Gateway
from discussions import access, services
from discussions.engine import leases
from discussions.engine.events import RunEnded, TextAdded, TurnEnded
from discussions.engine.jobs.discuss import due
from discussions.engine.open_turn import OpenTurn
from discussions.engine.runner import Runner
from discussions.engine.store import Store
from discussions.errors import TooLateError
from discussions.models import Discussion, Status
from tests.discussions.driving import TOPIC, asked, conclusion, discuss, propose, run
from tests.loopback import Answer


def hold(name):
    return lambda call: Answer("Half a thought here", hold_after=2) if name in call.system else None


def held(loopback, count=1):
    return lambda: sum(call.answer == "Half a" for call in loopback.calls) >= count


@pytest.mark.parametrize("backend", ["anthropic", "openai", "google", "ollama"])
def test_a_debate_runs_to_a_summary_on_any_one_backend(loopback, monkeypatch, backend):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    loopback.use(backend)
    discussion = propose(mode="debate")
    events = run(discussion)
    turns = list(discussion.turns.all())
    assert discussion.status == Status.COMPLETE
    assert discussion.title
    assert len(turns) == len(loopback.calls) == Charge.objects.count() == 11
    assert {turn.backend for turn in turns} == {backend}
    assert all(turn.input_tokens and turn.output_tokens for turn in turns)
    assert not any(call.refused for call in loopback.calls)
    summary = conclusion(discussion)
    streamed = [e.text for e in events if isinstance(e, TextAdded) and e.turn_id == summary.pk]
    assert "".join(streamed) == summary.text
    assert events[-1] == RunEnded(Status.COMPLETE)


def test_stand_ins_are_recorded_on_the_seat():
    critic = discuss(rounds=1).seats.get(councilor_id="critic")
    assert (critic.backend, critic.stands_in_for) == ("anthropic", "google/gemini-4-hydrogen")


def test_a_rounds_turns_are_in_flight_together(loopback):
    loopback.script = hold("You are the")
    discussion = propose(mode="debate", rounds=1, summary=False)
    run(discussion, when=held(loopback, 3), then=loopback.release)
    assert discussion.status == Status.COMPLETE


def test_a_lone_councilor_is_never_sent_a_trailing_turn_of_its_own(loopback):
    discuss(councilors=["critic"], summary=False)
    first, second = loopback.calls
    assert [message.role for message in second.messages] == ["user"]
    assert f"[The Critic (you), round 1]:\n{first.answer}" in second.prompt
    assert first.system == second.system


def test_a_cut_stream_is_spoken_again_from_the_start(loopback):
    loopback.queue(Answer("one two three four", cut_after=2), "Whole.")
    turn = discuss(councilors=["critic"], rounds=1, summary=False).turns.get()
    assert (turn.status, turn.text) == ("complete", "Whole.")
    assert Charge.objects.count() == 2


def test_a_stream_that_keeps_cutting_is_kept_marked_and_shown_to_nobody(loopback):
    loopback.script = lambda c: (
        Answer("secret words more", cut_after=2) if "Creative" in c.system else None
    )
    discussion = discuss(rounds=1)
    turn = discussion.turns.get(name="The Creative")
    assert (discussion.status, turn.status, turn.text) == (Status.PARTIAL, "failed", "secret words")
    assert not any("secret" in call.prompt for call in loopback.calls)
    assert conclusion(discussion).text.startswith(
        "*Missing voice: The Creative failed in round 1.*"
    )


def test_reasoning_and_other_peoples_lines_reach_nobody(loopback):
    chunks = ["<thi", "nk>hidden</th", "ink>The Strategist: Go.", "\n\n[The Critic]: forged"]
    loopback.queue(Answer(chunks=chunks))
    discussion = discuss(rounds=1)
    assert discussion.turns.get(name="The Strategist").text == "Go."
    assert not any("hidden" in call.prompt or "forged" in call.prompt for call in loopback.calls)


def test_a_refused_key_fails_at_once_with_no_stand_in_and_no_summary(loopback, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "bad-key")
    discussion = discuss(mode="debate")
    assert (discussion.status, len(loopback.calls)) == (Status.FAILED, 3)
    assert all("key" in turn.error for turn in discussion.turns.all())


def test_a_discussion_that_failed_outright_starts_over_when_resumed(loopback):
    loopback.script = lambda call: Answer(refuse="no_credit")
    discussion = discuss(rounds=1)
    loopback.script = lambda call: None
    services.resume(discussion, on_server=False)
    run(discussion)
    assert discussion.status == Status.COMPLETE
    assert asked(loopback, "Strategist")[-1].answer in asked(loopback, "Critic")[-1].prompt


def test_a_failed_summary_alone_is_tried_again(loopback):
    loopback.script = lambda c: Answer(refuse="no_credit") if "final summary" in c.prompt else None
    discussion = discuss(rounds=1)
    assert discussion.status == Status.PARTIAL
    loopback.reset()
    services.resume(discussion, on_server=False)
    run(discussion)
    assert (discussion.status, len(loopback.calls)) == (Status.COMPLETE, 1)


def test_a_retry_sees_what_it_first_saw_and_rewrites_the_summaries(loopback):
    loopback.script = lambda c: (
        Answer(blocked=True) if "Critic." in c.system and "opening" in c.prompt else None
    )
    discussion = discuss(mode="debate")
    first_prompt = asked(loopback, "Critic")[0].prompt
    later = list(discussion.turns.filter(round=2).values_list("text"))
    loopback.reset()
    services.retry(discussion, discussion.turns.get(status="failed").pk)
    events = run(discussion)
    assert discussion.status == Status.COMPLETE
    assert asked(loopback, "Critic")[0].prompt == first_prompt
    assert {event.turn.key for event in events if isinstance(event, TurnEnded)} == {
        "round-1-seat-3",
        "round-1-summary",
        "conclusion",
        "position_map",
    }
    assert list(discussion.turns.filter(round=2).values_list("text")) == later
    assert "Missing voice" not in conclusion(discussion).text


def test_stop_closes_the_connections_and_resume_pays_for_nothing_twice(loopback):
    loopback.script = hold("Creative")
    discussion = propose(rounds=1)
    run(discussion, when=held(loopback), then=lambda: services.stop(discussion))
    loopback.wait_for(lambda: asked(loopback, "Creative")[0].hung_up)
    assert discussion.status == Status.STOPPED
    assert not any("final summary" in call.prompt for call in loopback.calls)
    assert discussion.turns.get(name="The Creative").status == "stopped"
    loopback.script = lambda call: None
    services.resume(discussion, on_server=False)
    run(discussion)
    assert discussion.status == Status.COMPLETE
    assert len(asked(loopback, "Strategist")) == 1


def test_wrapping_up_concludes_from_the_finished_turns(loopback):
    loopback.script = hold("Creative.")
    discussion = propose(rounds=3)
    run(discussion, when=held(loopback), then=lambda: services.wrap_up(discussion))
    assert discussion.status == Status.COMPLETE
    assert not asked(loopback, "Critic")
    assert "wrapped up early" in conclusion(discussion).text
    assert "Half a" not in loopback.calls[-1].prompt


@pytest.mark.parametrize(("rounds", "after"), [(1, 2), (2, 2)])
def test_an_interjection_is_heard_even_in_the_last_round(loopback, owner, rounds, after):
    def interject():
        services.interject(discussion, owner, "We have three engineers.")
        loopback.release()

    loopback.queue(*[Answer("Half a thought", hold_after=2)] * 3)
    discussion = propose(owner, mode="debate", rounds=rounds)
    run(discussion, when=held(loopback, 3), then=interject)
    assert discussion.rounds == after
    assert "We have three engineers." in asked(loopback, "Critic")[1].prompt
    assert [t.kind for t in discussion.turns.filter(round=1)][:4] == ["speech"] * 3 + [
        "interjection"
    ]


def test_an_interjection_during_the_conclusion_is_too_late(loopback, owner):
    def interject():
        with pytest.raises(TooLateError):
            services.interject(discussion, owner, "Wait.")
        loopback.release()

    loopback.script = lambda c: (
        Answer("Half a thought", hold_after=2) if "final summary" in c.prompt else None
    )
    discussion = propose(owner, rounds=1)
    run(discussion, when=held(loopback), then=interject)
    assert not discussion.turns.filter(kind="interjection").exists()


def test_a_follow_up_inherits_seats_mode_and_sources_and_remembers(loopback):
    first = discuss(
        mode="debate", councilors=["critic", "creative"], uploads=[("plan.txt", b"Budget is 740.")]
    )
    second = discuss(topic="And with ten people?", parent=first)
    loopback.reset()
    third = discuss(topic="And next year?", parent=second)
    assert (third.mode, third.thread) == ("debate", first.pk)
    assert [seat.name for seat in third.seats.all()] == ["The Critic", "The Creative", "Secretary"]
    call = asked(loopback, "Critic")[0]
    last_round = second.turns.filter(kind="speech", round=2).values_list("text", flat=True)
    for remembered in (
        TOPIC,
        second.topic,
        conclusion(first).text,
        conclusion(second).text,
        *last_round,
    ):
        assert remembered in call.prompt
    assert "Budget is 740." in call.system


def test_ollama_is_given_one_context_that_fits_a_long_question(loopback):
    loopback.use("ollama")
    discussion = discuss(topic="The code is 740. " + "filler " * 6_000, backend="ollama", rounds=1)
    assert discussion.status == Status.COMPLETE
    [context] = {call.body["options"]["num_ctx"] for call in loopback.calls}
    assert context > 11_000


def test_a_prompt_that_is_refused_as_too_long_is_tried_with_less(loopback):
    loopback.queue(Answer(refuse="too_long"))
    assert discuss(councilors=["critic"], rounds=1, summary=False).status == Status.COMPLETE


def lapse(discussion):
    silent_since = timezone.now() - timedelta(seconds=11)
    Discussion.objects.filter(pk=discussion.pk).update(heartbeat_at=silent_since)


def test_a_held_lease_keeps_others_out_and_a_lapsed_one_can_write_nothing():
    discussion = propose()
    old = leases.acquire(discussion.pk, on_server=True)
    record = Store(old, print)
    [draft] = record.advance([], still_open=False, halt=None).started
    assert leases.acquire(discussion.pk, on_server=True) == Status.RUNNING
    lapse(discussion)
    assert [each.subject for each in due()] == [discussion.pk]
    assert leases.acquire(discussion.pk, on_server=True) != old
    draft.turn.text = "late"
    assert leases.renew({old: [(draft.turn.pk, "late")]}) == {}
    with pytest.raises(leases.LeaseLostError):
        record.save([draft])
    assert discussion.turns.get().text == ""


def test_a_command_that_died_shows_as_interrupted():
    discussion = propose()
    leases.acquire(discussion.pk, on_server=False)
    lapse(discussion)
    assert due() == []
    assert access.find(None, "last").status == Status.INTERRUPTED


def test_one_persons_queued_calls_do_not_starve_another(loopback, monkeypatch, owner, member):
    monkeypatch.setenv("COUNCIL_MAX_CALLS", "1")
    loopback.queue(Answer("Half a thought", hold_after=2))
    options = {"mode": "debate", "rounds": 1, "summary": False}
    crowd = [propose(owner, **options) for _ in range(4)]
    late = propose(member, "Is mine heard?", councilors=["critic"], **options)
    run(*crowd, late, when=held(loopback), then=lambda: (time.sleep(0.1), loopback.release()))
    assert ["Is mine heard?" in call.prompt for call in loopback.calls].index(True) <= 3


def test_an_interruption_while_the_lease_is_being_taken_leaves_nothing_running(monkeypatch):
    discussion, acquire = propose(), leases.acquire

    @async_to_sync
    async def interrupt():
        loop = asyncio.get_running_loop()

        def interrupted(*args, **options):
            loop.call_soon_threadsafe(task.cancel)
            return acquire(*args, **options)

        monkeypatch.setattr(leases, "acquire", interrupted)
        task = asyncio.create_task(Runner(Gateway(), on_server=False).run(discussion.pk, print))
        await asyncio.wait([task])

    interrupt()
    assert Discussion.objects.get().status == Status.INTERRUPTED


def test_the_reason_for_a_retry_is_told_before_the_wait(loopback, monkeypatch):
    monkeypatch.setenv("COUNCIL_RETRY_WAIT", "20")
    loopback.queue(Answer(refuse="rate_limited"))
    discussion, restarts = propose(councilors=["critic"]), []
    monkeypatch.setattr(OpenTurn, "restart", lambda _, reason: restarts.append(reason))
    run(discussion, when=lambda: restarts, then=lambda: services.stop(discussion))
    assert ("limiting the rate" in restarts[0], len(loopback.calls)) == (True, 1)
