"""What a person has spent. Staff also see everyone's spending here, and set the limits."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any

from django.contrib import messages
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from django.forms import model_to_dict
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from billing import allowances, chart
from billing.allowances import may_set_limits
from billing.forms import AllowanceForm
from billing.models import Allowance, Charge
from billing.usage import (
    Line,
    Split,
    as_csv,
    lines_of,
    recent_months,
    split_of,
    totals,
)
from councillib.owner import site_owner
from councillib.views import SignedInRequest, page_for

EVERYONE = "all"


@dataclass(frozen=True)
class Account:
    """A row of the table of people. With no `person`, calls whose account is gone or never was."""

    person: User | None
    spent: Split
    budget: Decimal | None = None
    has_own_limits: bool = False


@page_for("is_active")
def usage(request: SignedInRequest) -> HttpResponse:
    """`?person=` is a user's number, or "all". The limits that it sets are that person's."""
    person = _subject(request)
    billed = Charge.objects.exclude(state__in=(Charge.State.UNBILLED, Charge.State.FREE))
    charges = billed.filter(owner=person) if person else billed
    if "csv" in request.GET:
        headers = {"Content-Disposition": 'attachment; filename="council-usage.csv"'}
        return HttpResponse(as_csv(charges), "text/csv; charset=utf-8", headers=headers)
    may_set = may_set_limits(request.user, person)
    limits = allowances.allowance(person) if person else _default_limits()
    form = AllowanceForm(instance=limits)
    if request.method == "POST":
        if not may_set:
            raise PermissionDenied
        form = AllowanceForm(request.POST, initial=model_to_dict(limits))
        if _save_limits(request, person, form):
            # To the top, where the message is. Otherwise the form's own fragment is kept.
            return redirect(f"{request.get_full_path()}#main")
    context = {"person": person, "limits": limits, "form": form if may_set else None}
    return render(
        request, "billing/usage.html", context | _report(request, person, charges, limits)
    )


def _subject(request: SignedInRequest) -> User | None:
    wanted = request.GET.get("person", "")
    if not wanted:
        return request.user
    if not request.user.is_staff:
        raise PermissionDenied
    if wanted == EVERYONE:
        return None
    if not wanted.isdecimal() or len(wanted) > 18:
        raise Http404
    return get_object_or_404(User, pk=wanted)


def _default_limits() -> Allowance:
    return Allowance.objects.filter(user=None).order_by("pk").last() or Allowance()


def _save_limits(request: SignedInRequest, person: User | None, form: AllowanceForm) -> bool:
    removing = "remove" in request.POST
    if not (removing or form.is_valid()):
        return False
    with transaction.atomic():
        # No constraint keeps the default to one row, so changes take turns and replace.
        allowances.lock_account(site_owner())
        Allowance.objects.filter(user=person).delete()
        if not removing:
            form.instance.user = person
            form.save()
    messages.success(request, "The usual limits apply again." if removing else "Saved the limits.")
    return True


def _report(
    request: SignedInRequest, person: User | None, charges: QuerySet[Charge], limits: Allowance
) -> dict[str, Any]:
    months = {month: split_of(charges, month) for month in recent_months()}
    now = max(months)
    chosen: datetime = next((m for m in months if f"{m:%Y-%m}" == request.GET.get("month")), now)
    lines = lines_of(charges, chosen)
    models = totals(lines, lambda line: (line.backend, line.model, line.on_site_key))
    budget, used = limits.monthly_budget, months[now].site.against_limits
    return {
        "month": chosen,
        "spent": months[chosen],
        "this_month": months[now],
        "left": None if budget is None else max(budget - used, Decimal(0)),
        "chart": chart.draw(months) if charges.exists() else None,
        "models": models.items(),
        "accounts": [] if person else _accounts(lines, limits),
    }


def _accounts(lines: list[Line], default: Allowance) -> list[Account]:
    """Everyone who is active or spent something, the largest spender first."""
    by_user: dict[str | None, list[Line]] = {}
    for line in lines:
        by_user.setdefault(line.user, []).append(line)
    own = dict(Allowance.objects.exclude(user=None).values_list("user", "monthly_budget"))
    accounts = [
        Account(
            person,
            Split.of(by_user.get(person.username, [])),
            own.get(person.pk, None if person.is_staff else default.monthly_budget),
            person.pk in own,
        )
        for person in User.objects.order_by("username")
        if person.is_active or person.username in by_user
    ]
    if None in by_user:
        accounts.append(Account(None, Split.of(by_user[None])))
    return sorted(accounts, key=lambda account: -account.spent.both.against_limits)
