"""Web pages."""

from typing import IO

import trafilatura

from councillib.documents.converters.result import Bounds, Converted, UnreadableError


def convert(file: IO[bytes], bounds: Bounds) -> Converted:
    if not (text := markdown(file.read())):
        raise UnreadableError("has no text without its scripts. Print it to PDF and attach that.")
    return Converted(text)


def markdown(html: str | bytes) -> str:
    return trafilatura.extract(html, output_format="markdown", favor_recall=True) or ""
