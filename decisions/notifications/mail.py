"""Sends a notification by e-mail, through the server in `COUNCIL_SMTP_URL`."""

import logging
import smtplib
import ssl
from collections.abc import Collection
from email.header import Header
from email.utils import format_datetime

from django.conf import settings
from django.contrib.auth.models import User
from django.core.mail import EmailMessage, get_connection
from django.urls import reverse

from councillib.errors import CouncilError
from decisions.models import Mailbox
from decisions.notifications.messages import Message

logger = logging.getLogger(__name__)

SMTP = "django.core.mail.backends.smtp.EmailBackend"
SILENT_SECONDS = 15
FOR_STAFF = "Staff can check COUNCIL_SMTP_URL."
CAUSES = (
    (smtplib.SMTPRecipientsRefused, "The mail server refused your address. Check its spelling."),
    (smtplib.SMTPAuthenticationError, f"The mail server refused the site's login. {FOR_STAFF}"),
    (smtplib.SMTPSenderRefused, "The mail server refused the sender. Staff can check the log."),
    (smtplib.SMTPNotSupportedError, f"The mail server offers no STARTTLS or no login. {FOR_STAFF}"),
    (smtplib.SMTPResponseException, "The mail server refused it. Staff can check the log."),
    (ssl.SSLError, f"The mail server's certificate or encryption is faulty. {FOR_STAFF}"),
    (ValueError, "Your address cannot be used. Check its spelling."),
    (OSError, f"The mail server did not answer. {FOR_STAFF}"),
)


def mailboxes(people: Collection[User]) -> list[Mailbox]:
    """Returns each person's, which is unsaved if they have never chosen or been sent anything."""
    rows = Mailbox.objects.filter(user__in=[person.pk for person in people]).select_related("user")
    stored = {row.user_id: row for row in rows}
    return [stored.get(person.pk) or Mailbox(user=person) for person in people]


def server_url() -> str:
    """Returns the mail server's address in the form in which staff mark it."""
    host, port = settings.COUNCIL_SMTP.get("host", ""), settings.COUNCIL_SMTP.get("port")
    return f"smtp://{f'[{host}]' if ':' in host else host}:{port}"


def send(address: str, message_id: str, message: Message) -> None:
    """Blocks until the server has taken it, or raises what its recipient may be told."""
    if not settings.COUNCIL_SMTP:
        raise CouncilError(f"This server has no mail server. {FOR_STAFF}")
    site, sender = settings.COUNCIL_URL, settings.COUNCIL_MAIL_FROM
    mail = EmailMessage(
        _subject(message.title),
        f"{message.title}\n\n{site}{message.path}\n\n"
        f"To stop these e-mails: {site}{reverse('decisions:notification_settings')}\n",
        sender,
        [address],
        headers={
            "Message-ID": f"<{message_id}@{sender.rpartition('@')[2].rstrip('>')}>",
            "Date": format_datetime(message.created_at),
            "Auto-Submitted": "auto-generated",
        },
        connection=get_connection(SMTP, timeout=SILENT_SECONDS, **settings.COUNCIL_SMTP),
    )
    try:
        mail.send()
    except (OSError, ValueError) as error:
        # A server's answer to a login may repeat it.
        is_login = isinstance(error, smtplib.SMTPAuthenticationError)
        logger.warning("Could not send an e-mail: %s", "login refused" if is_login else error)
        raise CouncilError(next(why for kind, why in CAUSES if isinstance(error, kind))) from None


def _subject(title: str) -> str:
    """Encodes a title even if it only looks encoded: a mail program would make other text of it."""
    if title.isascii() and "=?" not in title:
        return title
    return " ".join(Header(title, "utf-8", header_name="Subject").encode().split())
