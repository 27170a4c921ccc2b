"""The zip of XML parts that an Office or OpenDocument file is, opened for small repairs."""

import io
import posixpath
import shutil
import zipfile
from typing import IO, Any, TypeAlias

from lxml import etree

from councillib.documents import limits
from councillib.documents.converters.result import TOO_COMPLEX, UnreadableError

Element: TypeAlias = Any

_PARSER = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)


class Package:
    def __init__(self, file: IO[bytes]) -> None:
        self.zip = zipfile.ZipFile(file)
        self.names = set(self.zip.namelist())
        self._parsed: dict[str, Element] = {}
        if sum(entry.file_size for entry in self.zip.infolist()) > limits.MAX_UNPACKED_BYTES:
            raise UnreadableError(TOO_COMPLEX)

    def part(self, name: str) -> Element:
        """Parse a part. Changes to the tree appear in `saved`."""
        if name not in self._parsed:
            if self.zip.getinfo(name).file_size > limits.MAX_PART_BYTES:
                raise UnreadableError(TOO_COMPLEX)
            with self.zip.open(name) as stream:
                self._parsed[name] = etree.parse(stream, _PARSER).getroot()
        return self._parsed[name]

    def related(self, name: str, kind: str) -> dict[str, str]:
        """Map the ids of a part's relationships of one kind to the parts that they lead to."""
        folder, base = posixpath.split(name)
        listing = posixpath.join(folder, "_rels", f"{base}.rels")
        if listing not in self.names:
            return {}
        targets = {
            link.get("Id"): posixpath.normpath(posixpath.join("/", folder, link.get("Target")))[1:]
            for link in self.part(listing)
            if link.get("Type", "").endswith(f"/{kind}")
        }
        return {key: target for key, target in targets.items() if target in self.names}

    @property
    def text_bytes(self) -> int:
        return sum(each.file_size for each in self.zip.infolist() if not _is_media(each.filename))

    @property
    def main(self) -> str:
        return next(iter(self.related("", "officeDocument").values()), "")

    def saved(self) -> bytes:
        """Zip the repaired parts with the others. Pictures, which hold no text, are emptied."""
        saved = io.BytesIO()
        with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as copy:
            for name in dict.fromkeys(self.zip.namelist()):
                with copy.open(name, "w") as target:
                    if name in self._parsed:
                        self._parsed.pop(name).getroottree().write(target, encoding="UTF-8")
                    elif not _is_media(name):
                        shutil.copyfileobj(self.zip.open(name), target)
        return saved.getvalue()


def _is_media(name: str) -> bool:
    return posixpath.basename(posixpath.dirname(name)) in ("media", "Pictures")


def attribute(element: Element, name: str, default: str = "") -> str:
    """Read an attribute in any namespace, since each format has a strict and a usual one."""
    values = (value for key, value in element.items() if key.rpartition("}")[2] == name)
    return next(values, default)


def relationship_id(element: Element) -> str:
    return next((value for key, value in element.items() if key.endswith("}id")), "")


def sibling_tag(element: Element, name: str) -> str:
    """Name a tag in the element's own namespace."""
    return f"{{{etree.QName(element).namespace}}}{name}"


def paragraphs(element: Element) -> list[str]:
    """List the text of the Office paragraphs within an element."""
    texts = (
        "".join(run.text or " " for run in each.iter("{*}t", "{*}br")).strip()
        for each in element.iter("{*}p")
    )
    return [text for text in texts if text]


def odf_text(element: Element) -> str:
    """Join the text of the OpenDocument paragraphs within an element."""
    return " ".join("".join(each.itertext()) for each in element.iter("{*}p")).strip()
