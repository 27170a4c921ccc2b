"""Jupyter notebooks: their cells and printed results, without the encoded pictures."""

import json
import re
from typing import IO, Any

from councillib.documents.converters.result import Bounds, Converted, ranges
from councillib.text import COLOUR_CODE

_EMBEDDED = re.compile(r"data:image/[\w+.-]+;base64,[\w+/=]+")


def convert(file: IO[bytes], bounds: Bounds) -> Converted:
    parts, pictured = [], []
    for number, cell in enumerate(json.load(file)["cells"], 1):
        source, embedded = _EMBEDDED.subn("picture", "".join(cell["source"]))
        parts.append(f"[Cell {number}: {cell['cell_type']}]\n{source.rstrip()}\n")
        outputs = cell.get("outputs", [])
        parts += (f"[Output]\n{text}\n" for output in outputs if (text := _text(output).rstrip()))
        kinds = [kind for output in outputs for kind in output.get("data", {})]
        if embedded or cell.get("attachments") or any(map(_is_picture, kinds)):
            pictured.append(number)
    notice = f"has plots or pictures, which were not read, in these cells: {ranges(pictured)}."
    return Converted("".join(parts), [notice] if pictured else [])


def _is_picture(media_type: str) -> bool:
    return media_type.startswith(("image/", "application/vnd.", "application/pdf"))


def _text(output: dict[str, Any]) -> str:
    data = output.get("data", {})
    text = "".join(
        output.get("text")
        or data.get("text/markdown")
        or data.get("text/latex")
        or data.get("text/plain")
        or "\n".join(output.get("traceback", []))
    )
    # What has no plain form is shown as the name of its class.
    if "text/html" in data and (not text or text.startswith("<")):
        from councillib.documents.converters import web

        return web.read("".join(data["text/html"])).text
    return COLOUR_CODE.sub("", text)
