"""The ledger against what the provider billed."""

import random
from decimal import Decimal

import pytest
from django.db import OperationalError
from django.db.models import Sum

from billing import allowances
from billing.ledger import DEACTIVATED, Ledger
from billing.models import Allowance, Charge
from councillib.db import StorageError
from councillib.providers import pricing
from councillib.providers.contract import Endpoint, Usage
from discussions import services
from discussions.engine import leases
from discussions.engine.store import Store
from discussions.errors import TooLateError
from discussions.models import Discussion, Status, Turn
from settings_app.keys.keyring import save_key
from tests.discussions.driving import discuss, propose, run
from tests.discussions.engine.test_runner import held
from tests.loopback import Answer

ALONE = {"councilors": ["critic"], "rounds": 1, "summary": False, "backend": "anthropic"}
HELD = Answer("Half a thought here", hold_after=2)


def charged(**filters):
    return Charge.objects.filter(**filters).aggregate(total=Sum("counted", default=0))["total"]


def billed(loopback):
    endpoint = Endpoint("anthropic", "anthropic")
    calls = [call for call in loopback.calls if not call.refused]
    return sum(pricing.price(endpoint, c.model, Usage(**vars(c.bill))) for c in calls)


def test_each_attempt_at_a_stream_that_keeps_dropping_is_reserved(loopback):
    loopback.script = lambda call: Answer(chunks=["word " * 12_000, "end"], drop_after=1)
    discussion = discuss(cost_cap=0.20, **ALONE)
    assert discussion.status == Status.STOPPED
    assert len(loopback.calls) == 1
    assert billed(loopback) <= charged() <= Decimal("0.20")


def test_a_server_that_ignores_the_output_limit_is_cut_at_it(loopback):
    loopback.script = lambda call: Answer(chunks=["word " * 2_000] * 1_500)
    turn = discuss(cost_cap=0.50, **ALONE).turns.get()
    assert turn.status == "complete"
    assert len(turn.text) <= 64_000
    assert turn.notes == ["The answer reached the output limit and ends early."]
    assert charged() < Decimal("0.17")


def test_an_answer_that_trickles_for_ever_meets_a_deadline(loopback, monkeypatch):
    monkeypatch.setattr("councillib.providers.policy.Policy.deadline", lambda *_: 0.3)
    loopback.script = lambda call: Answer(chunks=["word "] * 5_000, pace=0.01)
    turn = discuss(**ALONE).turns.get()
    assert "took too long" in turn.error
    assert len(loopback.calls) == 1


def test_a_call_under_way_is_already_charged_and_is_settled_without_the_lease(loopback):
    loopback.script = lambda call: HELD
    discussion, seen = propose(**ALONE), []

    def take_over():
        seen.extend(Charge.objects.values_list("state", "output_tokens"))
        Discussion.objects.update(lease="", status=Status.STOPPED)

    run(discussion, when=held(loopback), then=take_over)
    assert seen == [("reserved", 16_000)]
    assert Charge.objects.get().state == "settled"
    assert charged() >= billed(loopback)


def test_a_dead_runs_reservation_counts_as_spent_and_is_not_waited_for(member):
    Allowance.objects.create(user=member, monthly_budget=Decimal("0.20"))
    lost = {"input_tokens": 1, "output_tokens": 1, "counted": Decimal("0.19")}
    Charge.objects.create(owner=member, state="reserved", lease="gone", on_site_key=True, **lost)
    assert "$0.01 left" in discuss(member, **ALONE).stop_reason


def test_deleting_a_user_keeps_their_spending_in_the_sites_total(member):
    discuss(member, **ALONE)
    before = charged()
    member.delete()
    assert charged() == before > 0


def test_impossible_token_counts_are_estimated(loopback, monkeypatch):
    monkeypatch.setattr("councillib.providers.attempt.MOST_TOKENS", 0)
    turn = discuss(**ALONE).turns.get()
    assert turn.status == "complete"
    assert turn.input_tokens > loopback.calls[0].bill.input


def test_an_exception_in_the_loop_ends_the_discussion_as_failed(loopback, monkeypatch):
    monkeypatch.setattr(Store, "_outcome", lambda *_: 1 / 0)
    discussion = discuss(**ALONE)
    assert discussion.status == Status.FAILED
    assert "internal error" in discussion.stop_reason
    assert discussion.turns.get().status == "complete"
    assert len(loopback.calls) == Charge.objects.filter(state="settled").count() == 1


def test_deactivating_a_member_stops_their_running_and_queued_discussions(loopback, member):
    loopback.script = lambda call: HELD
    running, queued = propose(member, **ALONE), propose(member, **ALONE)
    member.is_active = False
    run(running, when=held(loopback), then=member.save)
    run(queued)
    assert (running.status, running.stop_reason) == (Status.STOPPED, DEACTIVATED)
    assert (queued.status, queued.stop_reason) == (Status.STOPPED, DEACTIVATED)
    assert len(loopback.calls) == 1


def test_interjections_add_no_round_past_the_limit(loopback):
    loopback.script = lambda call: HELD if call.number == 20 else None
    discussion = propose(**ALONE | {"rounds": 20, "summary": False})

    def interject():
        with pytest.raises(TooLateError):
            services.interject(discussion, None, "One more thing.")
        loopback.release()

    run(discussion, when=lambda: len(loopback.calls) == 20 and held(loopback)(), then=interject)
    assert discussion.rounds == 20


def test_reservations_on_ones_own_key_take_nothing_from_the_sites_budget(loopback, member):
    loopback.use("anthropic", "google")
    save_key(member, "anthropic", loopback.keys["anthropic"])
    Allowance.objects.create(user=member, monthly_budget=Decimal("0.15"))
    loopback.script = lambda call: HELD
    own, sites = propose(member, **ALONE), propose(member, **ALONE | {"backend": "google"})
    spent = []

    def look():
        spent.append(allowances.spent_this_month(member))
        loopback.release()

    run(own, sites, when=lambda: sum(bool(call.answer) for call in loopback.calls) == 2, then=look)
    assert (own.status, sites.status) == (Status.COMPLETE, Status.COMPLETE)
    assert spent[0] <= Decimal("0.15")


def fill_disk(monkeypatch, failures):
    """Fails that many commits of finished turns, after everything in them has been done."""
    advance, left = Store._agenda, [failures]

    def full(store, *arguments):
        if left[0] and Turn.objects.filter(status="complete").exists():
            left[0] -= 1
            raise OperationalError("database or disk is full")
        return advance(store, *arguments)

    monkeypatch.setattr(Store, "_agenda", full)
    monkeypatch.setattr("councillib.db.RETRY_SECONDS", 0.01)


def test_a_disk_that_is_full_for_a_moment_loses_no_turn(loopback, monkeypatch):
    fill_disk(monkeypatch, 5)
    discussion = discuss(mode="debate", backend="anthropic")
    assert discussion.status == Status.COMPLETE
    assert discussion.turns.count() == len(loopback.calls) == 11


def test_a_disk_that_stays_full_gives_one_error(monkeypatch):
    def full(*arguments):
        raise OperationalError("database or disk is full")

    fill_disk(monkeypatch, 10_000)
    monkeypatch.setattr("councillib.db.PATIENCE_SECONDS", 0.05)
    monkeypatch.setattr(leases.Lease, "release", full)
    with pytest.raises(StorageError, match="disk is full"):
        discuss(**ALONE)


@pytest.mark.parametrize("seed", range(8))
def test_the_ledger_holds_what_was_billed_and_never_passes_a_cap(loopback, monkeypatch, seed):
    """A kill is a lease taken away, after which nothing of that run is settled."""
    dice, cap = random.Random(seed), Decimal(random.Random(seed).choice(["0.15", "0.4", "0.9"]))

    def answer(call):
        # No model writes thousands of tokens in the instant between a stop and the hang-up.
        words = dice.choice([5, 15] if end is stop else [5, 400, call.body["max_tokens"] // 6])
        chunks = ["word " * words] * dice.randint(1, 4)
        faults = [{}, {}, {"drop_after": 1}, {"cut_after": 1}, {"error_after": 1}]
        faults += [{"refuse": "server"}, {"refuse": "rejected"}, {"pace": 0.01}]
        return Answer(chunks=chunks, **dice.choice(faults))

    def stop():
        services.stop(discussion)

    def kill():
        dead.update(Discussion.objects.values_list("lease", flat=True))
        Discussion.objects.active().update(lease="", status=Status.INTERRUPTED)
        Turn.objects.filter(status="running").update(status="stopped")

    async def settle(ledger, charge, usage, failure, settle=Ledger._settle):
        if charge.lease not in dead:
            await settle(ledger, charge, usage, failure)

    dead, loopback.script = set(), answer
    monkeypatch.setattr(Ledger, "_settle", settle)
    discussion = propose(
        mode=dice.choice(["debate", "freeform"]), backend="anthropic", cost_cap=cap
    )
    for _ in range(3):
        moment = len(loopback.calls) + dice.randint(1, 6)
        end = dice.choice([kill, kill, stop, lambda: None])
        run(discussion, when=lambda moment=moment: len(loopback.calls) >= moment, then=end)
        assert charged(at__gte=discussion.queued_at) <= cap
        assert charged() >= billed(loopback)
        if discussion.status == Status.COMPLETE:
            break
        services.resume(discussion, on_server=False)
