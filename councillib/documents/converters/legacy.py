"""Word and PowerPoint files from before 2007, and RTF."""

import re
from collections.abc import Iterator
from typing import Any, Literal

from councillib.documents.converters import marks
from councillib.documents.converters.markdown import to_markdown, unescaped
from councillib.documents.converters.result import PROTECTED, Converted, UnreadableError

_SHIFT = re.compile(r"<(sup|sub)>([^<]*)</\1>")
_SLIDE = re.compile(r"^## Slide \d+$", re.MULTILINE)
_PICTURES = "has pictures or embedded items, which went unread."
_PICTURE_STARTS = (b"\x89PNG\r\n", b"\xff\xd8\xff\xe0", b"\xff\xd8\xff\xe1")

_RTF_ASIDE = re.compile(rb"\{\\(?:\*\\)?(annotation|header|footer)[lrf]?\b")
# A raised stretch runs to the end of its group, or to the word that lowers it again.
_RTF_SHIFT = re.compile(
    rb"(\\(super|sub)\b(?:\s*\\(?!nosupersub)[a-z]+-?\d*)*+ ?[\r\n]*+)([^\\{}\r\n;]+)"
)


def from_doc(data: bytes) -> Converted:
    with _opened(data, "doc") as document:
        return Converted(_cleaned(document.to_markdown()) + "\n", picture_notices(data))


def from_ppt(data: bytes) -> Converted:
    with _opened(data, "ppt") as document:
        texts = _SLIDE.split(_cleaned(document.to_markdown()))[1:]
        sections = document.to_ir()["sections"]
    pages = [
        "\n".join([text.strip(), *(f"> {note}" for note in _texts(section.get("speaker_notes")))])
        for text, section in zip(texts, sections, strict=True)
    ]
    converted = Converted(marks.paged(pages), picture_notices(data))
    if "___PPT10".encode("utf-16-le") in data and b"\x0f\x00\xe0\x2e" in data:
        converted.notices.append("has comments, which were not read. Save it as .pptx.")
    return converted


def from_rtf(data: bytes) -> Converted:
    def shifted(found: re.Match[bytes]) -> bytes:
        text = marks.shifted(found[3].decode("latin-1"), raised=found[2] == b"super")
        escaped = "".join(c if ord(c) < 128 else f"{{\\uc0\\u{ord(c)} }}" for c in text)
        return found[1] + escaped.encode()

    def as_footnote(found: re.Match[bytes]) -> bytes:
        return b"{\\footnote %s: " % found[1].replace(b"annotation", b"comment").title()

    repaired = _RTF_ASIDE.sub(as_footnote, _RTF_SHIFT.sub(shifted, data))
    has_pictures = b"\\pict" in data or b"\\object" in data
    return Converted(to_markdown(repaired, "rtf"), [_PICTURES] if has_pictures else [])


def picture_notices(data: bytes) -> list[str]:
    return [_PICTURES] if any(start in data for start in _PICTURE_STARTS) else []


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
