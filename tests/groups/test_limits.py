import asyncio
from decimal import Decimal

import pytest
from asgiref.sync import async_to_sync

from billing.allowances import allowance
from billing.ledger import Ledger, LimitReachedError
from billing.models import Allowance, Charge
from councillib.providers.contract import Usage
from settings_app.backends.catalog import Backends
from tests.billing.test_usage import LIMITS, PAGE, charge
from tests.groups.conftest import group_of


def test_own_limits_come_before_a_groups_and_those_before_the_default(legal, people, ada, di):
    Allowance.objects.create(monthly_budget=50)
    Allowance.objects.create(group=legal, monthly_budget=5)
    Allowance.objects.create(user=people[1], monthly_budget=1)
    assert [allowance(each).monthly_budget for each in (people[1], ada, di)] == [1, 5, 50]


def test_several_groups_give_the_highest_of_each_number(legal, ada):
    group_of("No limits set", ada)
    Allowance.objects.create(group=legal, monthly_budget=5, max_running=9, discussion_cap=None)
    Allowance.objects.create(group=group_of("Board", ada), monthly_budget=8, max_running=1)
    limits = allowance(ada)
    assert (limits.monthly_budget, limits.max_running, limits.discussion_cap) == (8, 9, None)


def test_staff_cannot_lift_their_limits_through_a_group(staff):
    Allowance.objects.create(user=staff, monthly_budget=1)
    Allowance.objects.create(group=group_of("Rich", staff), monthly_budget=None)
    assert allowance(staff).monthly_budget == 1


def test_calls_at_once_stay_within_each_members_budget(legal, people, loopback):
    loopback.use("anthropic")
    Allowance.objects.create(group=legal, monthly_budget=3)
    endpoint, most = Backends(None).endpoint("anthropic"), Usage(cost=Decimal(1))
    ledgers = [Ledger(person, Charge.Purpose.TEST) for person in people[:2] for _ in range(5)]

    async def all_at_once():
        calls = (ledger.reserve(endpoint, "model", most) for ledger in ledgers)
        return await asyncio.gather(*calls, return_exceptions=True)

    outcomes = async_to_sync(all_at_once)()
    assert sum(isinstance(each, LimitReachedError) for each in outcomes) == 4
    assert [Charge.objects.filter(owner=person).count() for person in people[:2]] == [3, 3]


def test_a_groups_limits_and_the_default_are_saved_apart(client, staff, legal, ada, di):
    client.force_login(staff)
    client.post(f"{PAGE}?group={legal.pk}", LIMITS)
    client.post(f"{PAGE}?person=all", LIMITS | {"monthly_budget": "9"})
    assert [allowance(each).monthly_budget for each in (ada, di)] == [7, 9]
    client.post(f"{PAGE}?group={legal.pk}", {"remove": ""})
    assert allowance(ada).monthly_budget == 9


def test_the_page_adds_up_a_groups_present_members(client, staff, legal, people):
    Allowance.objects.create(group=legal, monthly_budget=5)
    for person, cost in zip(people, "1248", strict=True):
        charge(person, cost)
    client.force_login(staff)
    everyone = client.get(PAGE, {"person": "all"}).context
    assert [each.spent.site.dollars for each in everyone["group_accounts"]] == [7]
    assert [each.budget for each in everyone["accounts"][:4]] == [20, 5, 5, 5]
    assert client.get(PAGE, {"group": legal.pk}).context["this_month"].site.dollars == 7


@pytest.mark.parametrize("method", ["get", "post"])
def test_a_member_cannot_open_their_groups_usage(client, legal, ada, method):
    client.force_login(ada)
    assert getattr(client, method)(f"{PAGE}?group={legal.pk}").status_code == 403
