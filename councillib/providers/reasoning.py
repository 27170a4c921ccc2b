"""Keeps `<think>…</think>` out of an answer that arrives in pieces."""

import re

OPEN, CLOSE = "<think>", "</think>"
# A tag in backticks is being talked about.
_OPENING = re.compile(f"(?<!`){OPEN}")
_LONE_CLOSE = re.compile(f"^{CLOSE}$", re.MULTILINE)


class ReasoningFilter:
    def __init__(self) -> None:
        self._shown: list[str] = []
        self._held = ""
        self._thinking = False

    def feed(self, text: str) -> str:
        """The part that can be shown now."""
        if self._held or self._thinking or "<" in text:
            text = self._sift(text)
        return self._show(text)

    def finish(self, *, truncated: bool) -> str:
        """What was held back and proved to be no reasoning, such as a tag merely mentioned."""
        held, self._held = self._held, ""
        if not self._thinking:
            return self._show(held)
        return self._show(OPEN + held) if self._shown and not truncated else ""

    @property
    def answer(self) -> str:
        # Some chat templates put the opening tag in the prompt, so only the closing one arrives.
        return _LONE_CLOSE.split("".join(self._shown), maxsplit=1)[-1].strip()

    def _show(self, text: str) -> str:
        text = text if self._shown else text.lstrip()
        if text:
            self._shown.append(text)
        return text

    def _sift(self, text: str) -> str:
        searched = max(0, len(self._held) - len(CLOSE))
        self._held += text
        visible = ""
        while True:
            if self._thinking:
                end = self._held.find(CLOSE, searched)
                if end < 0:
                    return visible
                self._held, self._thinking = self._held[end + len(CLOSE) :], False
            before = (visible or (self._shown[-1] if self._shown else ""))[-1:] or " "
            tag = _OPENING.search(before + self._held, 1)
            if not tag:
                return visible + self._release()
            visible += self._held[: tag.start() - 1]
            self._held, self._thinking, searched = self._held[tag.end() - 1 :], True, 0

    def _release(self) -> str:
        """All that is held, but for what may be the start of a tag."""
        start = self._held.rfind("<")
        if start < 0 or not OPEN.startswith(self._held[start:]):
            start = len(self._held)
        released, self._held = self._held[:start], self._held[start:]
        return released
