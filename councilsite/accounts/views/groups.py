"""The pages on which staff keep groups."""

from django.contrib import messages
from django.contrib.auth.models import Group
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Count, Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from councillib import names
from councillib.views import SignedInRequest, page_for
from councilors.pages import has_seen, warning_context
from councilsite.accounts.access import NOT_THEIRS, check_may_move, may_keep, may_move
from councilsite.accounts.group_forms import GroupForm, JoinForm
from councilsite.accounts.group_impact import if_deleted
from councilsite.accounts.sso.models import ClaimedMembership


@page_for("is_staff")
def groups(request: SignedInRequest) -> HttpResponse:
    form = GroupForm(request.POST if request.method == "POST" else None)
    if made := _saved(form):
        return _done(request, made, f"Made {made}. Add its members.")
    size = Count("user", filter=Q(user__is_active=True))
    context = {"form": form, "groups": names.offered_groups(request.user).annotate(size=size)}
    return render(request, "accounts/groups.html", context)


@page_for("is_staff")
def group(request: SignedInRequest, pk: int) -> HttpResponse:
    found, sent = get_object_or_404(Group, pk=pk), request.POST
    if sent:
        _require_keeper(request, found)
    # A form that is refused changes its instance, which the page's heading must not show.
    rename = GroupForm(sent if "name" in sent else None, instance=Group.objects.get(pk=pk))
    join = JoinForm(request.user, sent if "people" in sent else None)
    if renamed := _saved(rename):
        return _done(request, found, f"The group is now called {renamed}.")
    if join.is_valid():
        found.user_set.add(*join.cleaned_data["people"])
        return _done(request, found, f"They are in {found} now.")
    if "remove" in sent:
        [person] = names.find_people([sent["remove"]], deactivated=True)
        check_may_move(request.user, [person])
        found.user_set.remove(person)
        return _done(request, found, f"{person} is no longer in {found}.")
    members = found.user_set.order_by("-is_active", "username")
    claimed = set(ClaimedMembership.objects.filter(group=found).values_list("user", flat=True))
    context = {
        "group": found,
        "rename": rename,
        "join": join,
        "members": [(person, may_move(request.user, person)) for person in members],
        "refusal": "" if may_keep(request.user, found) else NOT_THEIRS,
        "claimed": claimed,
    }
    return render(request, "accounts/group.html", context)


@page_for("is_staff")
def delete(request: SignedInRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(Group, pk=pk)
    _require_keeper(request, found)
    warnings = if_deleted(found)
    if request.method != "POST":
        context = {"group": found, **warning_context(warnings)}
        return render(request, "accounts/delete_group.html", context)
    if not has_seen(request, warnings):
        messages.warning(request, "Nothing was deleted, because this list has changed meanwhile.")
        return redirect(request.path)
    found.delete()
    messages.success(request, f"Deleted {found}.")
    return redirect("accounts:groups")


def _require_keeper(request: SignedInRequest, group: Group) -> None:
    if not may_keep(request.user, group):
        raise PermissionDenied(NOT_THEIRS)


def _saved(form: GroupForm) -> Group | None:
    if not form.is_valid():
        return None
    with transaction.atomic():
        saved: Group = form.save()
    return saved


def _done(request: SignedInRequest, group: Group, message: str) -> HttpResponse:
    messages.success(request, message)
    return redirect("accounts:group", group.pk)
