"""A discussion's answer and what qualifies it, for a reader who is not shown the transcript."""

from collections.abc import Iterator

from discussions.formats.values import Kind, TurnStatus
from discussions.transcript import outline, phrases
from discussions.transcript.shape import Document


def answer(document: Document) -> str:
    """Returns the conclusion or, with no secretary, the councilors' last words."""
    if document["summary"] or document["secretary"]:
        return document["summary"] or ""
    spoken = [
        t
        for t in document["turns"]
        if t["kind"] == Kind.SPEECH and t["status"] == TurnStatus.COMPLETE
    ]
    last = [turn for turn in spoken if turn["round"] == spoken[-1]["round"]]
    return "\n\n".join(f"{turn['councilorName']}:\n{turn['content']}" for turn in last)


def marked(document: Document, text: str) -> str:
    """Marks a local-only discussion's words, which a program may send on to another."""
    marking = document.get("marking")
    return f"*{marking}*\n\n{text}" if marking and text else text


def warnings(document: Document) -> Iterator[str]:
    """Yields the caveats, and the conclusion's own notes and false citations."""
    yield from phrases.caveats(document)
    if conclusion := outline.conclusion(document["proceedings"]):
        is_said = document["verdict"] or document["recommendation"]
        misses = conclusion["data"].get("misses", []) if is_said else []
        yield from (note for note in conclusion["notes"] if note not in misses)
        yield from (phrases.not_found(c) for c in conclusion["citations"] if not c["found"])
