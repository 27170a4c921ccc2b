from datetime import timedelta
from decimal import Decimal
from pathlib import Path

import pytest
from django.db.models import Sum
from django.db.models.functions import Now

from billing.models import Charge
from discussions import access, history
from discussions.errors import NotFoundError
from discussions.models import ArmAnswer, Discussion, Evaluation
from discussions.models.discussion import LEASE
from tests.discussions.evaluation.conftest import answering, questions, role_of, sum_in
from tests.loopback import Answer

WRONG = "I guess.\nAnswer: 1 (90%)"


@pytest.fixture
def one_at_a_time(monkeypatch):
    monkeypatch.setattr("discussions.evaluation.run.QUESTIONS_AT_ONCE", 1)


def test_each_arm_is_scored_on_its_own_answers(evaluate, provider):
    provider.script = answering(
        alone=lambda n, call: n > 1 and WRONG, seat=lambda n, call: n > 2 and WRONG
    )
    run = evaluate(questions(1, 2, 3), "--model", "claude-x")
    assert run.status == 0
    assert run.data["questions"] == 3
    assert [arm["id"] for arm in run.data["arms"]] == ["anthropic:claude-x", "vote", "council"]
    assert run.correct == [1, 2, 3]
    alone, _, council = run.data["arms"]
    assert alone["brier"] == pytest.approx((0.2**2 + 2 * 0.9**2) / 3)
    assert council["difference"] == pytest.approx(2 / 3)
    assert council["finding"] == "no difference shown"
    assert "[3/3]" in run.err


def test_the_best_of_several_models_is_the_baseline(evaluate, provider):
    provider.script = answering(alone=lambda n, call: "weak" in call.model and WRONG)
    run = evaluate(questions(1), "--councilors", "anthropic:claude-weak", "anthropic:claude-strong")
    assert run.correct == [0, 1, 1, 1]
    assert run.data["bestSingle"] == "anthropic:claude-strong"
    assert run.data["arms"][0]["difference"] == -1


def test_the_chair_never_changes_the_panel(evaluate):
    assert "one panel throughout" in evaluate(questions(1), "--councilors", "auto").err
    run = evaluate(questions(1))
    assert not [call for call in run.calls if "finance" in str(call.body).lower()]


def test_ollama_is_asked_question_by_question_with_one_context_size(evaluate, provider):
    provider.use("ollama")
    run = evaluate(questions(1, 2), "--backend", "ollama", "--model", "llama3.2:latest")
    assert run.correct == [2, 2, 2]
    assert list(map(sum_in, run.calls)) == [1] * 6 + [2] * 6
    assert len({call.body["options"]["num_ctx"] for call in run.calls}) == 1


def test_no_model_is_sent_the_expected_answer(evaluate):
    run = evaluate(questions(1, answer="987654"))
    assert run.correct == [0, 0, 0]
    assert not [call for call in run.calls if "987654" in str(call.body)]


def test_a_model_alone_gets_the_same_material_and_no_less_room(evaluate):
    Path("set").mkdir()
    Path("set/notes.txt").write_text("The ledger is blue.\n")
    run = evaluate(questions(1, options=["2", "7"], attach="notes.txt"), file="set/q.jsonl")
    alone, seat = (next(c for c in run.calls if role_of(c) == role) for role in ("alone", "seat"))
    assert "The ledger is blue." in alone.system
    assert alone.prompt.endswith(seat.prompt[seat.prompt.index("End with") :])
    assert "council" not in (alone.system + alone.prompt).lower()
    assert alone.max_tokens >= seat.max_tokens


def test_a_model_alone_is_asked_once_for_a_missing_line(evaluate, provider):
    provider.script = answering(alone=lambda n, call: (n == 2 or not call.messages[1:]) and "Hmm.")
    run = evaluate(questions(1, 2))
    assert [role_of(call) for call in run.calls].count("alone") == 4
    assert run.data["arms"][0]["correct"] == 1
    assert run.data["arms"][0]["unanswered"] == 1


def test_running_again_pays_only_for_what_changed(evaluate):
    evaluate(questions(1, 2), "--limit", "1")
    assert {sum_in(call) for call in evaluate(None).calls} == {2}
    assert evaluate(None, flags=["--json"]).calls == []
    changed = evaluate(questions(3) + questions(2, answer=5))
    assert {sum_in(call) for call in changed.calls} == {3}
    assert changed.data["questions"] == 2
    assert changed.correct == [1, 1, 1]


@pytest.mark.parametrize(
    "change", [["--model", "claude-y"], ["--councilors", "critic"], ["--rounds", "3"], ["--fresh"]]
)
def test_another_panel_reuses_nothing(evaluate, change):
    evaluate(questions(1))
    roles = {role_of(call) for call in evaluate(None, *change).calls}
    assert roles == {"alone", "frame", "seat", "chair"}


def test_a_changed_attachment_is_asked_again(evaluate):
    Path("notes.txt").write_text("Blue.\n")
    evaluate(questions(1, attach="notes.txt"))
    Path("notes.txt").write_text("Red.\n")
    assert "Red." in evaluate(None).calls[0].system


@pytest.mark.parametrize("attach", [".", "q.jsonl", "output"])
def test_the_expected_answers_cannot_be_attached(evaluate, attach):
    assert "line 1: attaching" in evaluate(questions(1, attach=attach)).err


@pytest.mark.parametrize("second_asking", [False, True])
@pytest.mark.parametrize("role", ["alone", "seat", "chair"])
def test_a_failure_is_left_out_and_then_retried(evaluate, provider, role, second_asking):
    def fail(number, call):
        if number == 2 and (role != "seat" or "the Critic" in call.system):
            return "Hmm." if second_asking and not call.messages[1:] else Answer(refuse="no_credit")
        return None

    provider.script = answering(**{role: fail})
    failed = evaluate(questions(1, 2))
    assert failed.status == 3
    assert failed.data["questions"] == 1
    assert [each["number"] for each in failed.data["failed"]] == [2]
    assert "because a call failed: 1 question" in failed.err

    provider.script = answering()
    again = evaluate(None)
    assert again.correct == [2, 2, 2]
    assert len(again.calls) == {"alone": 6, "seat": 2, "chair": 1}[role]


def test_it_gives_up_when_every_question_fails(evaluate, provider, one_at_a_time):
    provider.script = lambda call: Answer(refuse="bad_key")
    run = evaluate(questions(1, 2, 3, 4, 5))
    assert len(run.calls) == 3
    assert run.data["questions"] == 0
    assert run.data["stopReason"].startswith("3 questions failed in a row.")


def test_a_lone_answer_is_not_paid_for_again_when_its_closing_line_failed(evaluate, provider):
    def stumble(number, call):
        return Answer(refuse="no_credit") if call.messages[1:] else "Doubling it."

    provider.script = answering(alone=stumble)
    evaluate(questions(1))
    provider.script = answering()
    again = evaluate(None)

    alone = ArmAnswer.objects.exclude(arm__in=["vote", "council"]).get()
    paid = Charge.objects.filter(purpose=Charge.Purpose.EVALUATION)
    assert [len(call.messages) for call in again.calls if role_of(call) == "alone"] == [3]
    assert again.correct == [1, 1, 1]
    assert alone.text == "Doubling it.\n\nAnswer: 2 (80%)"
    assert alone.cost == paid.aggregate(sum=Sum("cost"))["sum"]


def test_the_cap_bounds_every_run_together(evaluate, provider, monkeypatch):
    monkeypatch.setattr("billing.ledger.POLL_SECONDS", 0.02)
    padded = lambda n, call: f"{'words' * 3_000}\nAnswer: {2 * n} (80%)"  # noqa: E731
    provider.script = answering(alone=padded, chair=padded)
    run = evaluate(questions(*range(1, 5)), "--cap", "0.10")
    evaluate(None, "--cap", "0.10")
    assert run.status == 130
    assert "cap of $0.10" in run.data["stopReason"]
    assert Decimal("0.05") < Charge.objects.aggregate(sum=Sum("cost"))["sum"] <= Decimal("0.10")
    assert evaluate(None, "--cap", "20").correct == [4, 4, 4]


def test_without_a_terminal_it_estimates_and_asks_nothing(evaluate):
    run = evaluate(questions(1, 2), flags=[])
    assert run.status == 2
    assert "Estimate for 2 questions" in run.err
    assert "Add --yes" in run.err
    assert run.calls == []


def test_report_shows_what_has_finished_without_asking(evaluate):
    evaluate(questions(1, 2), "--limit", "1")
    run = evaluate(None, flags=["--report"])
    assert run.calls == []
    assert "cover the 1 of 2 questions" in run.out
    assert "no difference shown" in run.out


def test_a_live_run_is_not_joined(evaluate, monkeypatch):
    evaluate(questions(1), flags=[])
    Evaluation.objects.update(status="running", heartbeat_at=Now())
    beat = Evaluation.objects.get().heartbeat_at + timedelta(seconds=1)
    monkeypatch.setattr("time.sleep", lambda _: Evaluation.objects.update(heartbeat_at=beat))
    assert "This evaluation is running" in evaluate(None).err


def test_the_lease_of_a_killed_command_is_waited_out(evaluate):
    evaluate(questions(1), flags=[])
    nearly_lapsed = Now() - (LEASE - timedelta(seconds=0.5))
    Evaluation.objects.update(status="running", lease="dead", heartbeat_at=nearly_lapsed)
    assert evaluate(None).correct == [1, 1, 1]


def test_its_discussions_are_charged_and_unlisted(evaluate, owner):
    run = evaluate(questions(1))
    alone, _, council = run.data["arms"]
    assert not history.find(owner).exists()
    assert not history.find(owner, "doubled").exists()
    with pytest.raises(NotFoundError):
        access.find(owner, "last")
    assert access.find(owner, run.data["results"][0]["discussion"]) == Discussion.objects.get()
    assert Charge.objects.filter(owner=owner).count() == len(run.calls)
    assert alone["cost"] + council["cost"] == pytest.approx(float(Evaluation.objects.get().spent))


def test_the_page_loads_nothing_and_keeps_text_as_text(evaluate, provider):
    provider.script = answering(alone=lambda n, call: "Answer: <img src=x> (50%)")
    evaluate(questions(1, question="What is 1 doubled? <script>"))
    [file] = Path("output").glob("*.html")
    page = file.read_text()
    assert "No difference shown" in page
    assert '<circle cx="80.0%" cy="0.0%"' in page
    assert "&lt;img src=x&gt;" in page
    assert "<script" not in page
    assert "href=" not in page


def test_the_chair_picks_no_panel(evaluate):
    assert "one panel throughout" in evaluate(questions(1), "--councilors", "auto").err
    [frame] = (call for call in evaluate(questions(1)).calls if role_of(call) == "frame")
    assert "panel" not in frame.schema["properties"]
