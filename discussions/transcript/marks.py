"""Which asterisks and underscores are emphasis, where CommonMark decides otherwise."""

import re
from typing import Literal

Mark = Literal["typed", "opens", "closes"]

CODE_SPAN = r"(?<!`)(?P<ticks>`{1,3})(?!`).{1,1000}?(?<!`)(?P=ticks)(?!`)"
# Scripts in which a word or a particle touches the punctuation beside it: Hebrew, Arabic, Thai,
# Lao, Burmese, Khmer, Chinese, Japanese and Korean.
JOINED = (
    "\u0590-\u06ff\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\ud7af\uf900-\ufaff\uff00-\uffef"
)
IS_JOINED = re.compile(f"[{JOINED}]")
_OPERAND = rf"(?:[^\W_{JOINED}]|[\u0660-\u0669\u06f0-\u06f9\uff10-\uff19])"
_OPERATOR = re.compile(
    rf"(?<={_OPERAND}|[)\]%€£])\*\*?(?={_OPERAND}|[(\[$€£]|[-−.]\d)"
    # 12元*3个, src/*/tests, *.py and count(*)
    rf"|(?<=\d[{JOINED}])\*(?=\d)|(?<=/)\*\*?(?=/)|\*(?=\.[a-z])|(?<=\()\*(?=\))"
)
_MARKS = re.compile(rf"\\.|{CODE_SPAN}|(?P<name>(?<!\w)__[a-z]\w*__(?!\w))|(?P<stars>\*+)", re.A)


def marks_in(text: str) -> dict[int, Mark]:
    """By offset: signs to show as typed, and `**` that CommonMark would not let open or close."""
    marks: dict[int, Mark] = {}
    bold = False
    for match in _MARKS.finditer(text):
        start, end = match.span()
        before, after = text[start - 1 : start] or " ", text[end : end + 1] or " "
        closes = bold and end - start > 1 and not before.isspace()
        if match["name"] or (
            match["stars"] and _OPERATOR.match(text, start) and (not closes or after.isdigit())
        ):
            marks.update(dict.fromkeys(range(start, end), "typed"))
        elif match["stars"] and end - start > 1:
            bold = not closes and not after.isspace()
            inner, outer = (before, after) if closes else (after, before)
            is_stuck = outer.isalnum() and not (inner.isalnum() or inner.isspace())
            if is_stuck and IS_JOINED.search(inner + outer):
                marks[start] = "closes" if closes else "opens"
    return marks
