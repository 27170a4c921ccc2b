import pytest

from councillib.errors import CouncilError
from councilors import services as library
from discussions import services
from discussions.engine.run import SKIPPED
from discussions.models import Status
from tests.discussions.driving import asked, conclusion, discuss, propose, run
from tests.discussions.engine.test_retrying import REFUSED, resume
from tests.discussions.engine.test_runner import held, hold
from tests.discussions.engine.test_verdict_and_review import obedient
from tests.loopback import Answer


@pytest.fixture
def retired(loopback):
    """A councilor whose model is gone."""
    loopback.script = lambda call: Answer(refuse="unknown_model") if "old" in call.model else None
    fields = {"name": "Elder", "description": "Old", "prompt": "You are the Elder."}
    return library.create(None, fields | {"backend": "anthropic", "model": "claude-old"})


def with_elder(**options):
    return discuss(councilors=["strategist", "elder"], rounds=1, **options)


def test_a_retry_uses_the_councilors_corrected_model_and_records_it(loopback, retired):
    discussion = with_elder()
    library.update_fields(retired, None, {"model": "claude-sonnet-5-6"}, version=None)
    resume(discussion)
    assert discussion.status == Status.COMPLETE
    assert discussion.turns.get(name="Elder").model == "claude-sonnet-5-6"
    assert discussion.notices == [
        "Elder failed on anthropic/claude-old, and now speaks on anthropic/claude-sonnet-5-6."
    ]


def test_a_follow_up_moves_only_the_seat_that_failed(retired):
    first = with_elder()
    library.update_fields(retired, None, {"model": "claude-sonnet-5-6"}, version=None)
    library.update_fields(
        library.find("strategist", None), None, {"model": "claude-opus-5-6"}, version=None
    )
    second = discuss(topic="And then?", parent=first)
    assert second.status == Status.COMPLETE
    assert second.seats.first().model == first.seats.first().model
    assert "now speaks on anthropic/claude-sonnet-5-6" in second.notices[0]


def test_a_retry_can_be_given_another_model(retired):
    discussion = with_elder()
    services.retry(discussion, discussion.turns.get(name="Elder").pk, model="claude-opus-5-6")
    run(discussion)
    assert discussion.turns.get(name="Elder", status="complete").model == "claude-opus-5-6"


def test_a_retry_never_leaves_the_backend_that_a_thread_is_kept_on(loopback, retired):
    loopback.use("anthropic", "ollama")
    loopback.script = lambda call: Answer(refuse="rejected") if "Elder." in call.system else None
    discussion = with_elder(backend="ollama")
    with pytest.raises(CouncilError, match="kept on ollama"):
        services.retry(discussion, discussion.turns.get(name="Elder").pk, backend="anthropic")
    resume(discussion)
    assert {call.protocol for call in loopback.calls} == {"ollama"}


def test_a_retried_rebuttal_sees_its_speakers_own_retried_opening(loopback):
    loopback.script = lambda call: REFUSED if "Critic." in call.system else None
    discussion = discuss(mode="debate")
    loopback.reset()
    resume(discussion)
    opening, rebuttal = asked(loopback, "Critic")
    assert opening.answer in rebuttal.prompt


@pytest.mark.parametrize("rounds", [1, 3])
def test_another_seat_concludes_when_the_first_runs_out_of_credit(loopback, rounds):
    loopback.use("anthropic", "google")
    loopback.script = lambda call: (
        REFUSED if call.protocol == "anthropic" and "opening round" not in call.prompt else None
    )
    discussion = discuss(mode="debate", rounds=rounds, councilors=["strategist", "critic"])
    assert (conclusion(discussion).status, conclusion(discussion).backend) == ("complete", "google")
    assert not discussion.turns.filter(status="failed", kind="round_summary").exists()


def test_another_seats_model_gives_the_verdict_when_the_captains_fails(loopback):
    loopback.use("anthropic", "google")
    loopback.script = lambda call: REFUSED if call.protocol == "google" else obedient(call)
    verdict = conclusion(discuss(mode="verdict", roles={"captain": "critic"}, always_debate=True))
    assert (verdict.status, verdict.backend) == ("complete", "anthropic")
    assert "wrote this, because" in verdict.notes[0]


def test_a_new_conclusion_that_fails_leaves_the_old_one(loopback):
    loopback.script = lambda call: REFUSED if "Critic." in call.system else None
    discussion = discuss(rounds=1)
    old = conclusion(discussion).text
    loopback.script = lambda call: REFUSED if "final summary" in call.prompt else None
    resume(discussion)
    kept = conclusion(discussion)
    assert (discussion.status, kept.status, kept.text) == (Status.PARTIAL, "complete", old)
    assert "Writing it again failed" in kept.error
    loopback.script = lambda call: None
    resume(discussion)
    new = conclusion(discussion)
    assert (discussion.status, new.error, new.outdated) == (Status.COMPLETE, "", {})
    assert new.text == loopback.calls[-1].answer


def test_a_resume_straight_after_a_stop_is_not_lost(loopback):
    loopback.script = hold("Critic.")
    discussion = propose(rounds=1)

    def change_of_mind():
        services.stop(discussion)
        services.resume(discussion, on_server=False)
        loopback.script = lambda call: None
        loopback.release()

    run(discussion, when=held(loopback), then=change_of_mind)
    assert discussion.status == Status.COMPLETE


def test_the_council_goes_on_without_a_stalled_seat_for_the_rest_of_the_run(loopback):
    loopback.script = hold("Critic.")
    discussion = propose(mode="debate", rounds=3)
    critics = discussion.turns.filter(name="The Critic")
    run(discussion, when=held(loopback), then=lambda: services.skip(discussion, critics.get().pk))
    assert discussion.status == Status.PARTIAL
    assert [turn.error for turn in critics] == [SKIPPED] * 3
    assert len(asked(loopback, "Critic")) == 1
    assert conclusion(discussion).text.startswith("*Missing voice: The Critic")
    loopback.script = lambda call: None
    resume(discussion)
    assert discussion.status == Status.COMPLETE
