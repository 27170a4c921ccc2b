from decimal import Decimal

import pytest
from django.db.models import Sum

from billing import allowances
from billing.models import Allowance, Charge
from discussions import services
from discussions.engine import leases
from discussions.models import Status
from tests.discussions.driving import discuss, propose, run
from tests.loopback import Answer

# At $10 a million, the longest answer is held at about $0.16, and this one costs about $0.05.
LONG = Answer(chunks=["word " * 4_000])
PLAIN = {"backend": "anthropic", "mode": "debate", "summary": False}


def test_invited_people_have_limits_by_default_and_staff_have_none(owner, member):
    limits = allowances.allowance(member)
    assert (limits.monthly_budget, limits.discussion_cap, limits.max_running) == (20, 5, 3)
    Allowance.objects.create(monthly_budget=7)
    assert allowances.allowance(member).monthly_budget == 7
    assert allowances.allowance(owner).monthly_budget is None
    Allowance.objects.create(user=member, monthly_budget=9)
    assert allowances.allowance(member).monthly_budget == 9


def test_a_cap_stops_cleanly_and_each_resume_allows_as_much_again(loopback):
    loopback.script = lambda call: LONG
    discussion = discuss(cost_cap=Decimal("0.40"), **PLAIN)
    assert (discussion.status, "cap of $0.40" in discussion.stop_reason) == (Status.STOPPED, True)
    assert 0 < Charge.objects.aggregate(total=Sum("cost"))["total"] <= Decimal("0.40")
    assert not any(call.hung_up for call in loopback.calls)
    services.resume(discussion, on_server=False)
    run(discussion)
    assert (discussion.status, discussion.stop_reason, len(loopback.calls)) == (
        Status.COMPLETE,
        "",
        6,
    )


@pytest.mark.parametrize("backend", ["anthropic", "openai"])
def test_a_budget_holds_under_simultaneous_starts_whether_or_not_the_price_is_known(
    loopback, member, backend
):
    loopback.use(backend)
    loopback.script = lambda call: LONG
    Allowance.objects.create(user=member, monthly_budget=Decimal("0.50"))
    discussions = [propose(member, **{**PLAIN, "backend": backend}) for _ in range(3)]
    run(*discussions)
    assert Decimal("0.25") < allowances.spent_this_month(member) <= Decimal("0.50")
    assert any("monthly budget" in discussion.stop_reason for discussion in discussions)
    assert Charge.objects.filter(cost=None).exists() == (backend == "openai")


def test_deleting_a_discussion_refunds_nothing(member):
    discussion = discuss(member, rounds=1)
    spent = allowances.spent_this_month(member)
    services.delete(discussion)
    assert allowances.spent_this_month(member) == spent > 0


def test_one_persons_queue_does_not_hold_up_anothers_first(member, stranger):
    many = [propose(member, from_command=False).pk for _ in range(8)]
    first = propose(stranger, from_command=False).pk
    taken = [leases.acquire(pk, on_server=True) for pk in many]
    assert taken[3:] == [Status.QUEUED] * 5
    assert isinstance(leases.acquire(first, on_server=True), leases.Lease)


def test_a_small_cap_shortens_the_output_limit_before_it_stops_anything(loopback):
    discussion = discuss(cost_cap=Decimal("0.12"), **PLAIN)
    assert discussion.status == Status.COMPLETE
    assert {call.body["max_tokens"] for call in loopback.calls} == {6_000}


def test_a_resume_under_the_same_cap_has_only_what_is_left_of_it(loopback):
    loopback.script = lambda call: LONG
    discussion = discuss(cost_cap=Decimal("0.40"), **PLAIN)
    for _ in "12":
        services.resume(discussion, on_server=False, same_cap=True)
        run(discussion)
    assert Charge.objects.aggregate(total=Sum("cost"))["total"] <= Decimal("0.40")
    services.resume(discussion, on_server=False)
    run(discussion)
    assert discussion.status == Status.COMPLETE
