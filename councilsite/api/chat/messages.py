"""A conversation as a question and its sources."""

import base64
import mimetypes
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import unquote_to_bytes

from pydantic import BaseModel

from councillib.documents.files import Upload
from councillib.text import printable
from councilsite.api.chat.errors import ParameterError

CONTEXT_NAME = "conversation.txt"
CONTEXT_HEADING = "The conversation that led up to the question, which may refer to it."
ABOUT_THE_ATTACHMENT = "What do you make of what is attached?"
SPEAKERS = {"user": "The asker", "assistant": "The assistant", "tool": "A tool's result"}
SPEAKERS |= {"function": SPEAKERS["tool"]}
SETTING = "The setting, from the asker's application"


class Image(BaseModel):
    url: str


class File(BaseModel):
    filename: str | None = None
    file_data: str | None = None


class Part(BaseModel):
    type: str
    text: str | None = None
    refusal: str | None = None
    image_url: Image | str | None = None
    file: File | None = None


class Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: list[Part] | str | None = None


@dataclass
class Conversation:
    question: str = ""
    uploads: list[Upload] = field(default_factory=list)
    # The addresses of images.
    links: list[str] = field(default_factory=list)


def read(messages: Sequence[Message]) -> Conversation:
    """Takes the user's last message as the question, and all the others as one source."""
    spoken = [message for message in messages if message.role in SPEAKERS]
    if not spoken or spoken[-1].role != "user":
        raise _refused("The last message is the question, so it must have the role `user`.")
    found, context = Conversation(), []
    for message in messages:
        text, attached = _take(message, found)
        if message is spoken[-1]:
            found.question = text or ABOUT_THE_ATTACHMENT * bool(attached)
        elif said := "\n".join(filter(None, [text, *(f"[Attached: {n}]" for n in attached)])):
            context.append(f"[{SPEAKERS.get(message.role, SETTING)}]:\n{said}")
    if found.question.startswith("### Task:") and "<chat_history>" in found.question:
        raise _refused(
            "This is the chat client's own request for a title, tags or suggestions, which is not "
            "worth a council. Give the client another task model, or turn those off."
        )
    if context:
        whole = printable("\n\n".join([CONTEXT_HEADING, *context]))
        # The mark leaves no encoding to be guessed.
        found.uploads.append((CONTEXT_NAME, whole.encode("utf-8-sig")))
    return found


def _take(message: Message, found: Conversation) -> tuple[str, list[str]]:
    """Adds a message's attachments to those found. Returns its text, and their names."""
    if not isinstance(message.content, list):
        return (message.content or "").strip(), []
    texts, names = [], []
    for part in message.content:
        if part.type in ("text", "refusal"):
            texts.append(part.text or part.refusal or "")
        elif part.type == "image_url" and part.image_url:
            url = part.image_url if isinstance(part.image_url, str) else part.image_url.url
            names.append(_take_image(url, found))
        elif part.type == "file" and part.file and part.file.file_data:
            names.append(_take_data(part.file.file_data, part.file.filename, "file", found))
        elif message.role != "assistant":
            raise _refused(
                f"A part of type {part.type[:40]!r} cannot be read as it was sent. Send `text`, "
                "an `image_url`, or a `file` with `file_data`."
            )
    return "\n\n".join(texts).strip(), names


def _take_image(url: str, found: Conversation) -> str:
    if url[:5].lower() == "data:":
        return _take_data(url, None, "image", found)
    if not url.lower().startswith(("http://", "https://")):
        raise _refused("An image's `url` must be a data URL, or an http or https address.")
    found.links.append(url)
    return "an image"


def _take_data(data: str, name: str | None, noun: str, found: Conversation) -> str:
    """Reads a data URL, or bare base64."""
    head, _, payload = data.partition(",") if data[:5].lower() == "data:" else (";base64", "", data)
    try:
        if head.lower().endswith(";base64"):
            content = base64.b64decode("".join(payload.split()), validate=True)
        else:
            content = unquote_to_bytes(payload)
    except ValueError:
        raise _refused(f"An attached {noun} is not valid base64. Encode it again.") from None
    # An image is known by its bytes, whichever picture's suffix it has.
    suffix = mimetypes.guess_extension(head[5:].partition(";")[0]) or ".png" * (noun == "image")
    name = name or f"{noun}-{len(found.uploads) + 1}{suffix}"
    found.uploads.append((name, content))
    return name


def _refused(detail: str) -> ParameterError:
    return ParameterError("messages", detail, "invalid")
