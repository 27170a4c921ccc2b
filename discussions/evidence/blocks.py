"""Passages and tables as the delimited blocks that a prompt holds."""

import re

from councillib.documents.source import Source
from discussions.evidence.passages import Passage
from discussions.evidence.tables.database import Table

GAP = "\n\n"
_DELIMITER = re.compile(r"<(?=/(?:source|tables)\b|source name=|tables>)", re.IGNORECASE)


def whole(sources: list[Source], room: int) -> list[Passage] | None:
    """All of these sources, if they fit."""
    if sum(len(source.text) for source in sources) > room:
        return None
    passages = [Passage(source, 0, len(source.text), 1) for source in sources]
    return passages if size_of(shown(passages)) <= room else None


def described(tables: list[Table], large: set[str], room: int) -> str:
    """The tables' columns, with the first rows of those that are not sent as text."""
    full = [table.description(sample=table.source in large) for table in tables]
    short = [table.description(sample=False) for table in tables]
    names = ["Use DESCRIBE for the columns of: " + ", ".join(table.name for table in tables)]
    for parts in (full, short, names) if tables else ():
        text = f"<tables>\n{inert(GAP.join(parts))}\n</tables>"
        if size_of(text) <= room:
            return text
    return ""


def size_of(text: str) -> int:
    return len(text.encode())


def inert(text: str) -> str:
    """A source must not be able to close its own delimiter and speak as the person."""
    return _DELIMITER.sub("&lt;", text)


def joined(passages: list[Passage]) -> list[Passage]:
    """Neighbours as one."""
    result: list[Passage] = []
    for passage in passages:
        if result and result[-1].source is passage.source and result[-1].end == passage.start:
            result[-1] = result[-1]._replace(end=passage.end)
        else:
            result.append(passage)
    return result


def shown(passages: list[Passage]) -> str:
    blocks = []
    for passage in passages:
        name = passage.source.name.replace('"', "'").replace("<", "&lt;")
        text = inert(passage.numbered)
        lines = f"{passage.line}-{passage.end_line}"
        blocks.append(f'<source name="{name}" lines="{lines}">\n{text}\n</source>')
    return GAP.join(blocks)
