"""The inbox, and the Settings page that says where else notifications go."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from councillib.errors import CouncilError
from councillib.fields import VersionedForm
from councillib.views import SignedInRequest, page_for
from decisions.models import Mailbox, Webhook
from decisions.notifications import inbox, mail, webhooks
from decisions.notifications.messages import message_of

PAGE_SIZE = 50
SETTINGS = "decisions:notification_settings"
GONE = "There is no such webhook. It may have been removed already."


class PageForm(forms.Form):
    before = forms.IntegerField(min_value=1, max_value=2**62)


class MailForm(VersionedForm):
    address = forms.EmailField(label="E-mail address", required=False, max_length=254)
    enabled = forms.BooleanField(label="Send my notifications by e-mail", required=False)

    def clean(self) -> Any:
        if self.cleaned_data.get("enabled") and self.cleaned_data.get("address") == "":
            self.add_error("address", "Give an address, or turn e-mail off.")
        return super().clean()


class WebhookForm(forms.Form):
    url = forms.CharField(
        label="Webhook address",
        max_length=webhooks.LONGEST_URL,
        widget=forms.URLInput({"autocomplete": "off", "placeholder": "https://"}),
        help_text="It is stored encrypted, and only its host is shown again.",
    )


@require_safe
def show_inbox(request: SignedInRequest) -> HttpResponse:
    rows = inbox.notifications(request.user)
    asked = PageForm(request.GET)
    before = asked.cleaned_data["before"] if asked.is_valid() else None
    page = list((rows.filter(pk__lt=before) if before else rows)[: PAGE_SIZE + 1])
    context = {
        "rows": [(row, message_of(row)) for row in page[:PAGE_SIZE]],
        "has_newer": bool(before),
        "older_than": page[PAGE_SIZE - 1].pk if page[PAGE_SIZE:] else None,
        "newest_unread": rows.filter(inbox.UNREAD).values_list("pk", flat=True).first(),
    }
    return render(request, "decisions/inbox.html", context)


@require_POST
def mark_read(request: SignedInRequest, through: int) -> HttpResponse:
    inbox.mark_read(request.user, through)
    messages.success(request, "Marked as read.")
    return redirect("decisions:inbox")


@require_POST
def mark_seen(request: SignedInRequest, pk: str) -> HttpResponse:
    """Hears from a discussion's page that it is on the screen."""
    inbox.mark_seen(request.user, pk)
    return JsonResponse({"unread": inbox.unread_label(request.user)})


@page_for("is_active")
def edit_settings(request: SignedInRequest) -> HttpResponse:
    if request.method != "POST":
        return _settings_page(request)
    return _add_webhook(request) if "url" in request.POST else _save_mailbox(request)


def _save_mailbox(request: SignedInRequest) -> HttpResponse:
    form = _mail_form(mail.mailboxes([request.user])[0], request.POST)
    if not form.is_valid():
        return _settings_page(request, mail_form=form)
    chosen = {name: form.cleaned_data[name] for name in ("address", "enabled")}
    if "address" in form.changed_data:
        chosen |= {"tried_at": None, "error": ""}
    Mailbox.objects.update_or_create(user=request.user, defaults=chosen)
    messages.success(request, "Saved.")
    return redirect(SETTINGS)


def _add_webhook(request: SignedInRequest) -> HttpResponse:
    form, secret = WebhookForm(request.POST), ""
    if form.is_valid():
        site = request.build_absolute_uri("/").removesuffix("/")
        try:
            secret = webhooks.add(request.user, form.cleaned_data["url"], site)
        except CouncilError as error:
            form.add_error("url", str(error))
    return _settings_page(request, webhook_form=form, secret=secret)


@require_POST
def test_webhook(request: SignedInRequest, pk: int) -> HttpResponse:
    if not (webhook := _own_webhook(request, pk)):
        messages.warning(request, GONE)
    elif error := webhooks.send_test(webhook):
        messages.error(request, f"The test did not reach {webhook}. {error}")
    else:
        messages.success(request, f"The test reached {webhook}.")
    return redirect(SETTINGS)


@require_POST
def remove_webhook(request: SignedInRequest, pk: int) -> HttpResponse:
    if webhook := _own_webhook(request, pk):
        webhook.delete()
        messages.success(request, f"The webhook to {webhook} is removed.")
    else:
        messages.warning(request, GONE)
    return redirect(SETTINGS)


def _own_webhook(request: SignedInRequest, pk: int) -> Webhook | None:
    return Webhook.objects.filter(user=request.user, pk=pk).select_related("user").first()


def _mail_form(mailbox: Mailbox, data: Any = None) -> MailForm:
    saved = {"address": mailbox.address or mailbox.user.email, "enabled": mailbox.enabled}
    return MailForm(data, initial=saved)


def _settings_page(request: SignedInRequest, **shown: object) -> HttpResponse:
    (mailbox,) = mail.mailboxes([request.user])
    context = {
        "sends_mail": bool(settings.COUNCIL_SMTP),
        "mailbox": mailbox,
        "mail_form": _mail_form(mailbox),
        "webhooks": Webhook.objects.filter(user=request.user),
        "webhook_form": WebhookForm(),
    }
    return render(request, "decisions/notification_settings.html", context | shown)
