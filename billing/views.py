"""What a person has spent. Staff also see everyone's spending here, and set the limits."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any

from django.contrib import messages
from django.contrib.auth.models import Group, User
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from django.forms import model_to_dict
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from audit.log import record_export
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
from councillib.names import Named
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
    # Those whose limits hold for them.
    groups: Sequence[Group] = ()


@dataclass(frozen=True)
class GroupAccount:
    """A row of the table of groups: what its present members have spent."""

    group: Group
    spent: Split
    limits: Allowance | None


@page_for("is_active")
def usage(request: SignedInRequest) -> HttpResponse:
    """`?person=` is a user's number or "all", and `?group=` a group's. It sets their limits."""
    subject = _subject(request)
    person = subject if isinstance(subject, User) else None
    group = subject if isinstance(subject, Group) else None
    billed = Charge.objects.exclude(state__in=(Charge.State.UNBILLED, Charge.State.FREE))
    charges = billed.filter(owner=person) if person else billed
    charges = charges.filter(owner__in=group.user_set.all()) if group else charges
    if "csv" in request.GET:
        whose = f"group {group}" if group else person or "everyone"
        record_export(request.user, f"usage of {whose}", "CSV")
        headers = {"Content-Disposition": 'attachment; filename="council-usage.csv"'}
        return HttpResponse(as_csv(charges), "text/csv; charset=utf-8", headers=headers)
    may_set = may_set_limits(request.user, subject)
    rows = allowances.rows_for(person) if person else [_saved_limits(group)]
    limits = allowances.highest(rows)
    form = AllowanceForm(instance=limits)
    if request.method == "POST":
        if not may_set:
            raise PermissionDenied
        form = AllowanceForm(request.POST, initial=model_to_dict(limits))
        if _save_limits(request, person, group, form):
            # To the top, where the message is. Otherwise the form's own fragment is kept.
            return redirect(f"{request.get_full_path()}#main")
    context = {
        "person": person,
        "group": group,
        "limits": limits,
        "limiting_groups": _groups_of(rows),
        "form": form if may_set else None,
    }
    return render(
        request, "billing/usage.html", context | _report(request, subject, charges, limits)
    )


def _subject(request: SignedInRequest) -> Named | None:
    group = request.GET.get("group", "")
    wanted = group or request.GET.get("person", "")
    if not wanted:
        return request.user
    if not request.user.is_staff:
        raise PermissionDenied
    if wanted == EVERYONE and not group:
        return None
    if not wanted.isdecimal() or len(wanted) > 18:
        raise Http404
    return get_object_or_404(Group, pk=wanted) if group else get_object_or_404(User, pk=wanted)


def _saved_limits(group: Group | None) -> Allowance:
    """Returns the group's, or else the default ones."""
    rows = Allowance.objects.filter(user=None).order_by("pk")
    return rows.filter(group=group).last() or rows.filter(group=None).last() or Allowance()


def _groups_of(rows: Sequence[Allowance]) -> list[Group]:
    return [row.group for row in rows if row.group]


def _save_limits(
    request: SignedInRequest, person: User | None, group: Group | None, form: AllowanceForm
) -> bool:
    removing = "remove" in request.POST
    if not (removing or form.is_valid()):
        return False
    with transaction.atomic():
        # No constraint keeps the default to one row, so changes take turns.
        allowances.lock_account(site_owner())
        rows = Allowance.objects.filter(user=person, group=group)
        if removing:
            rows.delete()
        else:
            form.instance.pk = rows.order_by("pk").values_list("pk", flat=True).last()
            form.instance.user, form.instance.group = person, group
            form.save()
            rows.exclude(pk=form.instance.pk).delete()
    messages.success(request, "The usual limits apply again." if removing else "Saved the limits.")
    return True


def _report(
    request: SignedInRequest, subject: Named | None, charges: QuerySet[Charge], limits: Allowance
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
    } | ({} if isinstance(subject, User) else _tables(lines, subject))


def _tables(lines: list[Line], only: Group | None) -> dict[str, Any]:
    """Lists everyone who is active or spent something, and each group. The largest come first."""
    by_user: dict[str | None, list[Line]] = defaultdict(list)
    for line in lines:
        by_user[line.user].append(line)
    saved: dict[tuple[int | None, int | None], Allowance] = {
        (row.user_id, row.group_id): row
        for row in Allowance.objects.select_related("group").order_by("pk")
    }
    people = only.user_set.all() if only else User.objects.all()
    accounts, by_group = [], defaultdict[int, list[Line]](list)
    for person in people.order_by("username").prefetch_related("groups"):
        theirs, groups = by_user.get(person.username, []), [g.pk for g in person.groups.all()]
        keys = [(person.pk, None), *((None, group) for group in groups), (None, None)]
        rows = allowances.deciding(person, [saved[key] for key in keys if key in saved])
        if person.is_active or theirs:
            budget, is_own = allowances.highest(rows).monthly_budget, bool(rows[0].user_id)
            accounts.append(Account(person, Split.of(theirs), budget, is_own, _groups_of(rows)))
        for group in groups:
            by_group[group] += theirs
    if None in by_user:
        accounts.append(Account(None, Split.of(by_user[None])))
    group_accounts = [
        GroupAccount(each, Split.of(by_group[each.pk]), saved.get((None, each.pk)))
        for each in ([] if only else Group.objects.order_by("name"))
    ]
    return {
        "accounts": sorted(accounts, key=_largest_first),
        "group_accounts": sorted(group_accounts, key=_largest_first),
    }


def _largest_first(account: Account | GroupAccount) -> Decimal:
    return -account.spent.both.against_limits
