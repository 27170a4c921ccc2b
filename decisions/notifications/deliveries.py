"""Gets each delivery to its receiver at least once, or gives up after about a day.

Each attempt is one workflow. The wait between two is kept in the main database, so it outlasts
both a kill and a lost job store.
"""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial

from django.db import transaction
from django.utils import timezone

from billing.models import Charge
from billing.sent import Sent
from councillib.db import in_database, persistently
from councillib.errors import CouncilError
from decisions.models import Delivery, Mailbox, Notification, Webhook
from decisions.notifications import inbox, mail, webhooks
from decisions.notifications.messages import Message, message_of
from discussions import privacy
from discussions.engine.jobs.registry import Due

logger = logging.getLogger(__name__)

WAIT_SECONDS = (5, 30, 120, 600, 1_800, 3_600, 3 * 3_600, 6 * 3_600, 12 * 3_600)
# A webhook gets one request at a time, so a slow one takes one of these places however far behind.
AT_ONCE, MAILS_AT_ONCE = 40, 4
# How much of a backlog is read at a time.
PAGE_ROWS = 200
INTERNAL_ERROR = "An internal error stopped it. Staff can check the log."


def due() -> list[Due]:
    """Lists what to send now, with first attempts ahead of those that have failed before."""
    rows = Delivery.objects.filter(due_at__lte=timezone.now()).order_by("attempts", "due_at", "pk")
    taken: Counter[int | None] = Counter()
    chosen: list[Due] = []
    while True:
        page = rows.values_list("pk", "attempts", "webhook")[:PAGE_ROWS]
        for pk, attempts, webhook in page:
            taken[webhook] += 1
            if taken[webhook] <= (1 if webhook else MAILS_AT_ONCE):
                chosen.append(Due(pk, str(attempts)))
        if len(page) < PAGE_ROWS or len(chosen) >= AT_ONCE:
            return chosen[:AT_ONCE]
        # Receivers whose places are taken are left out, so that no backlog hides the others.
        rows = rows.exclude(webhook__in={webhook for *_, webhook in page if webhook})
        if taken[None] >= MAILS_AT_ONCE:
            rows = rows.exclude(webhook=None)
        else:
            rows = rows.exclude(pk__in=[due.subject for due in chosen])


async def attempt(delivery_id: str) -> None:
    if not (send := await in_database(_sender, delivery_id)):
        return
    error = ""
    try:
        await send()
    except CouncilError as failure:
        error = str(failure)
    await persistently(_record, delivery_id, error)


def broke(delivery_id: str) -> None:
    """Counts a job that kept raising, or dying with its process, as one failed attempt."""
    _record(delivery_id, INTERNAL_ERROR)


def _waiting(delivery_id: str) -> Delivery | None:
    rows = Delivery.objects.filter(pk=delivery_id, due_at__lte=timezone.now())
    return rows.select_related("notification__user").first()


def _sender(delivery_id: str) -> Callable[[], Awaitable[None]] | None:
    """Returns what sends it, by the person's access and settings as they are now."""
    if not (delivery := _waiting(delivery_id)):
        return None
    user = delivery.notification.user
    if row := inbox.notifications(user).filter(pk=delivery.notification_id).first():
        hook = Webhook.objects.filter(pk=delivery.webhook_id or 0).select_related("user").first()
        # What may not leave is dropped, and stays in the inbox.
        with suppress(privacy.LocalOnlyError):
            if hook:
                message = _cleared(row, webhooks.url_of(hook), Charge.Purpose.WEBHOOK)
                return partial(webhooks.send, hook, delivery_id, message)
            if not delivery.webhook_id and (address := mail.mailboxes([user])[0].recipient):
                message = _cleared(row, mail.server_url(), Charge.Purpose.MAIL)
                return partial(asyncio.to_thread, mail.send, address, delivery_id, message)
    delivery.delete()
    return None


def _cleared(row: Notification, url: str, purpose: Charge.Purpose) -> Message:
    """Returns what may be sent to the address, once the ledger has it."""
    if not (discussion := row.discussion):
        return message_of(row)
    # Even the organisation's own mail server passes a message on to any address.
    titled = purpose != Charge.Purpose.MAIL or not privacy.is_local_only(discussion)
    if url or privacy.is_local_only(discussion):
        privacy.permit(discussion, url, purpose, sent=Sent(title=titled and bool(discussion.title)))
    return message_of(row, titled=titled)


@transaction.atomic
def _record(delivery_id: str, error: str) -> None:
    if not (delivery := _waiting(delivery_id)):
        return
    this, now = Delivery.objects.filter(pk=delivery_id), timezone.now()
    if error and delivery.attempts < len(WAIT_SECONDS):
        wait = timedelta(seconds=WAIT_SECONDS[delivery.attempts])
        this.update(attempts=delivery.attempts + 1, due_at=now + wait)
    else:
        this.delete()
        if error:
            logger.warning("Gave up on delivering %s: %s", delivery_id, error)
    if delivery.webhook_id:
        webhooks.note_result(delivery.webhook_id, error)
    else:
        result = {"tried_at": now, "error": error}
        Mailbox.objects.update_or_create(user=delivery.notification.user, defaults=result)
