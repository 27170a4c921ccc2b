"""Mail messages, and pages saved in their form. Attachments are read as files of their own."""

import email
import email.policy
import mimetypes
from collections.abc import Iterator
from email.message import MIMEPart
from typing import IO

from councillib.documents.converters import web
from councillib.documents.converters.result import Bounds, Converted
from councillib.text import decode

_HEADERS = ("From", "To", "Cc", "Date", "Subject")
_SENDER = (0x0C1A, 0x0C1F)
_OUTLOOK = b"\xd0\xcf\x11\xe0"


def convert(file: IO[bytes], bounds: Bounds) -> Converted:
    data = file.read()
    if data.startswith(_OUTLOOK):
        return _outlook(data)
    message = email.message_from_bytes(
        data.removeprefix(b"\xef\xbb\xbf"), policy=email.policy.default
    )
    # People see the HTML, and the plain part may be only a line that says so.
    body = message.get_body(("html", "plain"))
    converted = _letter(
        {name: str(message.get(name, "")) for name in _HEADERS},
        _text(body) if body is not None else "",
        is_html=body is not None and body.get_content_subtype() == "html",
    )
    converted.members = _attachments(message, body)
    return converted


def _letter(headers: dict[str, str], body: str, *, is_html: bool) -> Converted:
    converted = web.read(body) if is_html else Converted("\n".join([*body.splitlines(), ""]))
    lines = "".join(f"{name}: {value}\n" for name, value in headers.items() if value)
    converted.text = f"{lines}\n{converted.text}".lstrip()
    return converted


def _text(part: MIMEPart) -> str:
    try:
        return str(part.get_content()) if part.get_content_charset() else _guessed(part)
    except LookupError:
        return _guessed(part)


def _guessed(part: MIMEPart) -> str:
    return decode(_payload(part), "The message")


def _payload(part: MIMEPart) -> bytes:
    payload = part.get_payload(decode=True)
    return payload if isinstance(payload, bytes) else b""


def _attachments(part: MIMEPart, body: object) -> Iterator[tuple[str, bytes]]:
    kind, name = part.get_content_type(), part.get_filename()
    if kind == "message/rfc822":
        yield f"{(name or 'message').removesuffix('.eml')}.eml", part.get_content().as_bytes()
    elif part.is_multipart():
        for inner in part.iter_parts():
            other_form = kind == "multipart/alternative" and inner.get_content_subtype() == "plain"
            if not other_form:
                yield from _attachments(inner, body)
    elif part is not body and (name or kind != "text/css"):
        yield name or f"part{mimetypes.guess_extension(kind) or ''}", _payload(part)


def _outlook(data: bytes) -> Converted:
    from oxmsg import Message

    message = Message.load(data)
    recipients = [each.email_address or each.name for each in message.recipients]
    # Outlook shows these, and a message that never left its organisation has no other headers.
    name, address = (message.properties.str_prop_value(key) or "" for key in _SENDER)
    headers = {
        "From": f"{name} <{address}>".strip() if "@" in address else name,
        "To": ", ".join(filter(None, recipients)),
        "Date": str(message.sent_date or ""),
        "Subject": message.subject,
    }
    html = message.html_body
    converted = _letter(headers, html or message.body or "", is_html=bool(html))
    if not html and not message.body:
        converted.notices.append("has no body that could be read. Save it as .eml or PDF.")
    converted.members = [
        (each.file_name or "attachment", each.file_bytes)
        for each in message.attachments
        if each.file_bytes
    ]
    if any(not each.file_bytes for each in message.attachments):
        converted.notices.append(
            "has attached Outlook items, which were not read. Attach them too."
        )
    return converted
