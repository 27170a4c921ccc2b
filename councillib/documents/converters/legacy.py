"""Word and PowerPoint files from before 2007, and RTF."""

import re
from collections.abc import Iterator
from typing import Any, Literal

from councillib.documents.converters import marks
from councillib.documents.converters.markdown import to_markdown, unescaped
from councillib.documents.converters.result import PROTECTED, Converted, UnreadableError

_SHIFT = re.compile(r"<(sup|sub)>([^<]*)</\1>")
_SLIDE = re.compile(r"^## Slide \d+$", re.MULTILINE)
_PICTURES = "has pictures, charts or drawn shapes, which went unread."
# What the library passes over, known by how the records that hold it begin.
_ANY_PICTURE = rb"\x89PNG\r\n|\xff\xd8\xff[\xe0\xe1]|\x40\x3d\x1a\xf0|\x60\x21\x1b\xf0"
_UNREAD = {
    "doc": {
        _ANY_PICTURE: _PICTURES,
        rb"\x63\x48.\x00\x64\x68": "has tracked deletions, which went unread. Save it as .docx.",
        rb"\x49\x66[\x02-\x09]\x00\x00\x00": (
            "has a table inside a table, whose cells may be out of place. Save it as .docx."
        ),
    },
    "ppt": {
        _ANY_PICTURE: _PICTURES,
        rb"\x0f\x00\xe0\x2e..\x00\x00": "has comments, which went unread. Save it as .pptx.",
    },
    "xls": {
        rb"\x5d\x00..\x15\x00\x12\x00[\x02\x03\x05\x06\x08\x1e]\x00": (
            "has text boxes, charts or pictures, which went unread. Save it as .xlsx."
        )
    },
    "rtf": {
        rb"\\(?:pict|object)\b": _PICTURES,
        rb"\\deleted\b": "has tracked deletions, which went unread. Save it as .docx.",
    },
}

_RTF_ASIDE = re.compile(rb"\{\\(?:\*\\)?(annotation|header|footer)[lrf]?\b")
# A raised stretch runs to the end of its group, or to the word that lowers it again.
_RTF_SHIFT = re.compile(
    rb"(\\(super|sub|up[1-9]\d*|dn[1-9]\d*)\b"
    rb"(?:\s*\\(?!nosupersub)[a-z]+-?\d*)*+ ?[\r\n]*+)([^\\{}\r\n;]+)"
)


def from_doc(data: bytes) -> Converted:
    with _opened(data, "doc") as document:
        return Converted(_cleaned(document.to_markdown()) + "\n", unread(data, "doc"))


def from_ppt(data: bytes) -> Converted:
    with _opened(data, "ppt") as document:
        texts = _SLIDE.split(_cleaned(document.to_markdown()))[1:]
        sections = document.to_ir()["sections"]
    pages = [
        "\n".join([text.strip(), *(f"> {note}" for note in _texts(section.get("speaker_notes")))])
        for text, section in zip(texts, sections, strict=True)
    ]
    return Converted(marks.paged(pages), unread(data, "ppt"))


def from_rtf(data: bytes) -> Converted:
    def shifted(found: re.Match[bytes]) -> bytes:
        text = marks.shifted(
            found[3].decode("latin-1"), raised=found[2].startswith((b"super", b"up"))
        )
        escaped = "".join(c if ord(c) < 128 else f"{{\\uc0\\u{ord(c)} }}" for c in text)
        return found[1] + escaped.encode()

    def as_footnote(found: re.Match[bytes]) -> bytes:
        return b"{\\footnote %s: " % found[1].replace(b"annotation", b"comment").title()

    repaired = _RTF_ASIDE.sub(as_footnote, _RTF_SHIFT.sub(shifted, data))
    return Converted(to_markdown(repaired, "rtf"), unread(data, "rtf"))


def unread(data: bytes, kind: str) -> list[str]:
    return [notice for start, notice in _UNREAD[kind].items() if re.search(start, data, re.DOTALL)]


def _opened(data: bytes, kind: Literal["doc", "ppt"]) -> Any:
    import office_oxide

    try:
        return office_oxide.Document.from_bytes(data, kind)
    except office_oxide.OfficeOxideError as error:
        if re.search("encrypt|password", str(error)):
            raise UnreadableError(PROTECTED) from error
        raise


def _cleaned(markdown: str) -> str:
    return unescaped(
        _SHIFT.sub(lambda found: marks.shifted(found[2], raised=found[1] == "sup"), markdown)
    )


def _texts(paragraphs: list[dict[str, Any]] | None) -> Iterator[str]:
    for paragraph in paragraphs or ():
        if text := "".join(run.get("text", " ") for run in paragraph.get("content", ())).strip(
            "* "
        ):
            yield text
