"""A person's webhooks, and the signed requests that they are sent."""

import base64
import html
import json
import secrets
from contextlib import suppress
from urllib.parse import urlsplit

from asgiref.sync import async_to_sync
from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from billing.allowances import lock_account
from councillib import http
from councillib.db import release_connection
from councillib.errors import CouncilError
from decisions.models import Webhook
from decisions.models.notification import new_message_id
from decisions.notifications.messages import Message
from settings_app.keys.encryption import decrypt, encrypt

MOST_WEBHOOKS = 5
LONGEST_URL = 2_000
LONGEST_HOST = 253
NOT_AN_ADDRESS = "Give a whole http or https address, such as https://hooks.slack.com/services/…"
UNREADABLE = "Its address cannot be decrypted, as the site's key has changed. Add it again."


def add(user: User, url: str, site: str) -> str:
    """Stores a webhook whose links lead to `site`, and returns its signing secret."""
    host = _host_of(url)
    if not user.is_staff:
        # Only to say so early. Each request is checked again as it connects.
        release_connection()
        http.public_addresses(host, 443)
    secret = f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
    with transaction.atomic():
        lock_account(user)
        theirs = list(Webhook.objects.filter(user=user))
        if any(url_of(webhook) == url for webhook in theirs):
            raise CouncilError("You have this webhook already. Remove it to get a new secret.")
        if len(theirs) >= MOST_WEBHOOKS:
            raise CouncilError(f"You can have {MOST_WEBHOOKS} webhooks. Remove one first.")
        Webhook.objects.create(
            user=user,
            host=host,
            site=site,
            encrypted_url=encrypt(url),
            encrypted_secret=encrypt(secret),
        )
    return secret


def send_test(webhook: Webhook) -> str:
    """Sends one request now, and returns why it failed, if it did."""
    path, error = reverse("decisions:inbox"), ""
    message = Message("test", "Council can reach this webhook", path, None, timezone.now())
    release_connection()
    try:
        async_to_sync(send)(webhook, new_message_id(), message)
    except CouncilError as failure:
        error = str(failure)
    note_result(webhook.pk, error)
    return error


def note_result(webhook_id: int, error: str) -> None:
    Webhook.objects.filter(pk=webhook_id).update(tried_at=timezone.now(), error=error)


def url_of(webhook: Webhook) -> str:
    """Returns its address, or "" if that cannot be decrypted."""
    with suppress(CouncilError):
        return decrypt(webhook.encrypted_url)
    return ""


async def send(webhook: Webhook, message_id: str, message: Message) -> None:
    """Needs the webhook's `user` to be loaded. No error holds its address."""
    import standardwebhooks

    try:
        url, secret = decrypt(webhook.encrypted_url), decrypt(webhook.encrypted_secret)
    except CouncilError:
        raise CouncilError(UNREADABLE) from None
    body, now = _body(message, settings.COUNCIL_URL or webhook.site), timezone.now()
    headers = {
        "Content-Type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": standardwebhooks.Webhook(secret).sign(message_id, now, body),
    }
    await http.post(url, body.encode(), headers, allow_private=webhook.user.is_staff)


def _body(message: Message, site: str) -> str:
    link = site + message.path
    return json.dumps(
        {
            # Slack's mentions and links are all in angle brackets, and it escapes only & < >.
            "text": f"<{link}|{html.escape(message.title, quote=False)}>",
            "type": message.kind,
            "timestamp": message.created_at.isoformat(timespec="seconds"),
            "data": {"title": message.title, "url": link, "discussion": message.discussion_id},
        }
    )


def _host_of(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url)
        is_whole = parts.scheme in ("http", "https") and parts.port != 0 and url.isprintable()
        host = parts.hostname or ""
        if is_whole and " " not in url and 0 < len(host) <= LONGEST_HOST:
            return host
    raise CouncilError(NOT_AN_ADDRESS)
