import csv
import io
from datetime import timedelta
from decimal import Decimal

import pytest
from django.contrib.auth.models import Group
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse_lazy

from audit.log import Action
from audit.models import Entry
from billing import allowances
from billing.models import Allowance, Charge

PAGE = reverse_lazy("billing:usage")
LIMITS = {"monthly_budget": "7", "discussion_cap": "", "max_running": "2", "unknown_price": "10"}


def charge(user, cost, **others):
    counted = Decimal(cost or "0.011")
    usual = {"backend": "anthropic", "model": "priced", "on_site_key": True, "counted": counted}
    tokens = {"input_tokens": 1000, "output_tokens": 100}
    Charge.objects.create(owner=user, cost=cost and Decimal(cost), **(usual | tokens | others))


def rows_of(response):
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


@pytest.fixture
def staff(django_user_model, owner):
    return django_user_model.objects.create_user("staff", is_staff=True)


def test_a_person_sees_their_own_spending_and_what_is_left(client, member, stranger):
    charge(member, "1.25")
    charge(member, "4", on_site_key=False)
    charge(member, None, model="unpriced")
    charge(member, "8", at=allowances.month_start() - timedelta(microseconds=1), model="earlier")
    charge(stranger, "9", model="not-theirs")
    client.force_login(member)
    page = client.get(PAGE)
    assert page.context["left"] == 20 - allowances.spent_this_month(member) == Decimal("18.739")
    for shown in ("$1.25 + unknown", "$4.00", "$5.25 + unknown", "1,100 unpriced tokens"):
        assert shown in page.text
    assert ("not-theirs" in page.text, "earlier" in page.text) == (False, False)
    earlier, now = page.context["chart"].bars[-2:]
    assert (earlier.site_height, now.site_height, now.own_height) == (160, 25, 80)
    assert "earlier" in client.get(PAGE, {"month": f"{earlier.month:%Y-%m}"}).text


def test_an_unknown_price_is_never_zero(client, member):
    charge(member, None)
    client.force_login(member)
    table = client.get(PAGE).text.partition("<table")[2]
    assert ("unknown" in table, "$0.00" in table) == (True, False)
    [row] = rows_of(client.get(PAGE, {"csv": 1}))
    assert (row["known_cost_usd"], row["unpriced_tokens"]) == ("", "1100")


def test_only_staff_see_other_people_or_set_limits(client, member, stranger):
    charge(stranger, "9")
    assert "sign-in" in client.get(PAGE).url
    client.force_login(member)
    for query in ("person=all", f"person={stranger.pk}", "person=all&csv"):
        assert client.get(f"{PAGE}?{query}").status_code == 403
        assert client.post(f"{PAGE}?{query}", LIMITS).status_code == 403
    assert client.post(PAGE, LIMITS).status_code == 403
    assert rows_of(client.get(PAGE, {"csv": 1})) == []
    assert not Allowance.objects.exists()


def test_staff_see_everyone_in_a_fixed_number_of_queries(client, staff, member, django_user_model):
    client.force_login(staff)
    charge(member, "2")
    with CaptureQueriesContext(connection) as few:
        client.get(PAGE, {"person": "all"})
    count = len(few)
    for number in range(5):
        charge(django_user_model.objects.create_user(f"user{number}"), "1")
    charge(None, "3")
    with CaptureQueriesContext(connection) as many:
        accounts = client.get(PAGE, {"person": "all"}).context["accounts"]
    assert len(many) == count
    assert [(a.person, a.spent.site.dollars, a.budget) for a in accounts[:2]] == [
        (None, 3, None),
        (member, 2, 20),
    ]
    for person in ("x", "0", "9" * 5000):
        assert client.get(PAGE, {"person": person}).status_code == 404


def test_staff_set_one_default_and_a_persons_own_limits(client, staff, member, stranger):
    Allowance.objects.bulk_create([Allowance(), Allowance()])
    client.force_login(staff)
    client.post(f"{PAGE}?person=all", LIMITS)
    assert Allowance.objects.values_list("monthly_budget", "discussion_cap").get() == (7, None)
    theirs = f"{PAGE}?person={member.pk}"
    client.post(theirs, LIMITS | {"monthly_budget": "0"})
    assert [allowances.allowance(user).monthly_budget for user in (member, stranger)] == [0, 7]
    page = client.post(theirs, LIMITS | {"monthly_budget": "-3", "max_running": "44"}).text
    assert ("greater than or equal to 0" in page, 'value="44"' in page) == (True, True)
    client.post(theirs, {"remove": ""})
    assert allowances.allowance(member).monthly_budget == 7


def test_the_page_offers_every_limit_so_that_saving_lifts_none(client, staff):
    client.force_login(staff)
    page = client.get(f"{PAGE}?person=all")
    assert [name for name in page.context["form"].fields if f'name="{name}"' not in page.text] == []


def test_a_stale_tab_does_not_lift_a_limit(client, staff, member):
    client.force_login(staff)
    seen = client.get(f"{PAGE}?person=all").context["form"]["version"].value()
    client.post(f"{PAGE}?person=all", LIMITS | {"version": seen, "monthly_budget": "0"})
    page = client.post(f"{PAGE}?person=all", LIMITS | {"version": seen}).text
    assert "Monthly budget is now “0.00”" in page
    assert allowances.allowance(member).monthly_budget == 0


def test_only_a_superuser_sets_the_limits_of_staff(client, owner, staff):
    client.force_login(owner)
    client.post(f"{PAGE}?person={staff.pk}", LIMITS)
    client.force_login(staff)
    assert client.post(PAGE, {"remove": ""}).status_code == 403
    assert client.post(f"{PAGE}?person={owner.pk}", LIMITS).status_code == 403
    assert [allowances.allowance(user).monthly_budget for user in (staff, owner)] == [7, None]


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("gpt-5, «new»", "gpt-5, «new»"),
        ("=1+1", "'=1+1"),
        ("\t\r+1", "'+1"),
        ("@SUM(A1)", "'@SUM(A1)"),
        ("007", "'007"),
        ("a;=1\n-2", "a;'=1 -2"),
    ],
)
def test_csv_cells_stay_text_and_cover_every_month(client, member, name, cell):
    charge(member, "1", model=name, at=allowances.month_start() - timedelta(days=800))
    client.force_login(member)
    [row] = rows_of(client.get(PAGE, {"csv": 1}))
    assert (row["model"], row["known_cost_usd"]) == (cell, "1.000000")


def test_the_audit_log_names_the_group_whose_usage_was_downloaded(client, staff):
    client.force_login(staff)
    client.get(PAGE, {"csv": 1, "group": Group.objects.create(name="Legal").pk})
    assert Entry.objects.get(action=Action.EXPORT).subject == "usage of group Legal"
