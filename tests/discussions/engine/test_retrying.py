import pytest

from discussions import services
from discussions.errors import WrongStateError
from discussions.models import Status
from tests.discussions.driving import asked, conclusion, discuss, propose, run
from tests.discussions.engine.test_runner import held
from tests.discussions.engine.test_verdict_and_review import obedient
from tests.loopback import Answer

REFUSED = Answer(refuse="no_credit")


def resume(discussion):
    services.resume(discussion, on_server=False)
    run(discussion)


@pytest.mark.parametrize(("mode", "calls"), [("freeform", 2), ("debate", 3)])
def test_a_retry_after_a_wrap_up_speaks_that_turn_and_concludes_again(loopback, mode, calls):
    def script(call):
        if "Critic." in call.system and len(asked(loopback, "Critic")) == 1:
            return REFUSED
        later = "rebuttal" in call.prompt or "turn again" in call.prompt
        return Answer("Half a thought", hold_after=2) if later else None

    loopback.script = script
    discussion = propose(mode=mode, rounds=5)
    run(discussion, when=held(loopback), then=lambda: services.wrap_up(discussion))
    assert discussion.status == Status.PARTIAL
    loopback.reset()
    # Slow enough for the run's timer to read the wrap-up meanwhile.
    loopback.queue(Answer(delay=0.1))
    services.retry(discussion, discussion.turns.get(status="failed").pk)
    run(discussion)
    assert (discussion.status, len(loopback.calls)) == (Status.COMPLETE, calls)
    assert loopback.calls[0].answer in loopback.calls[-1].prompt
    assert conclusion(discussion).text.startswith("*The discussion was wrapped up early.*")
    assert not discussion.turns.filter(round=2, status="complete").exists()


def test_a_retry_that_fails_again_leaves_the_summaries_as_they_were(loopback):
    loopback.script = lambda call: REFUSED if "Critic." in call.system else None
    discussion = discuss(mode="debate")
    whole = discussion.turns.filter(status="complete").values_list("key", "text")
    before = list(whole)
    loopback.reset()
    loopback.script = lambda call: REFUSED
    resume(discussion)
    assert (discussion.status, list(whole.all())) == (Status.PARTIAL, before)
    assert loopback.calls == asked(loopback, "Critic")


def test_a_failed_triage_cannot_call_off_a_debate_that_has_been_held(loopback):
    loopback.script = lambda call: (
        REFUSED if "deserves a" in call.prompt or "Logician." in call.system else obedient(call)
    )
    discussion = discuss(mode="verdict")
    with pytest.raises(WrongStateError, match="triage"):
        services.retry(discussion, discussion.turns.get(kind="triage").pk)
    loopback.script = lambda call: (
        {"debate": False, "agenda": "Plain."} if "deserves a" in call.prompt else obedient(call)
    )
    resume(discussion)
    assert discussion.turns.filter(kind="speech", status="complete").count() == 6
    assert "## Council Verdict" in conclusion(discussion).text


def test_an_answer_that_came_after_the_ballots_is_said_to_be_unranked(loopback):
    def vote(call):
        if "Rank these" in call.prompt:
            letters = call.schema["properties"]["ranking"]["items"]["enum"]
            return {"reason": "Clear.", "ranking": letters}
        return None

    loopback.script = lambda call: REFUSED if "Critic." in call.system else vote(call)
    discussion = discuss(mode="review", councilors=["critic", "creative", "strategist", "logician"])
    loopback.script = vote
    resume(discussion)
    assert conclusion(discussion).text.startswith("*The answer of The Critic is on no valid ballot")
