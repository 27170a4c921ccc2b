"""Where text may go: the organisation's own addresses, and the rules for the site and groups."""

from django.contrib import messages
from django.contrib.auth.models import Group
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from billing.models import OwnAddress, PrivacyRule
from councillib.views import SignedInRequest, page_for
from settings_app import privacy
from settings_app.privacy_forms import AddressForm, RuleForm


@page_for("is_staff")
def overview(request: SignedInRequest) -> HttpResponse:
    form = AddressForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        url = privacy.mark(request.user, form.cleaned_data["url"])
        messages.success(request, f"Marked {url} as the organisation’s own.")
        return redirect("settings_app:privacy")
    rules = {rule.group_id: rule for rule in PrivacyRule.objects.all()}
    groups = Group.objects.order_by("name")
    context = {
        "form": form,
        "addresses": OwnAddress.objects.all(),
        "standings": privacy.standings(),
        "site_rule": rules.get(None, PrivacyRule()),
        "group_rules": [(group, rules.get(group.pk, PrivacyRule())) for group in groups],
    }
    return render(request, "settings_app/privacy.html", context)


@require_POST
@page_for("is_staff")
def unmark(request: SignedInRequest, pk: int) -> HttpResponse:
    if address := OwnAddress.objects.filter(pk=pk).first():
        privacy.unmark(request.user, address.url)
        messages.success(request, f"{address} is no longer marked.")
    return redirect("settings_app:privacy")


@page_for("is_staff")
def rule(request: SignedInRequest, pk: int | None = None) -> HttpResponse:
    group = None if pk is None else get_object_or_404(Group, pk=pk)
    sent = request.POST if request.method == "POST" else None
    form = RuleForm(sent, instance=privacy.rule_of(group))
    if form.is_valid():
        given = form.cleaned_data
        privacy.set_rule(
            request.user, group, local_only=given["local_only"], backends=given["backends"]
        )
        messages.success(request, f"Saved the rule for {group or 'the whole site'}.")
        return redirect("settings_app:privacy")
    return render(request, "settings_app/privacy_rule.html", {"form": form, "group": group})
