"""Formulas in LaTeX: telling them from money, and typesetting them for pages and terminals."""

import re
from functools import lru_cache
from html import unescape
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, fromstring

LONGEST = 2_000
# The converter recurses, and overflowing its stack would end the process. It takes 500 levels
# in a thread with a stack of 1 MB.
MOST_COMMANDS = 150

_BODY = rf"(?:[^\\$`\ufdd0-\ufdd2]|\\[^)\]`]){{1,{LONGEST}}}+"
FORMULA = re.compile(
    rf"(?<!\$)\$\$(?P<display>{_BODY})\$\$(?![$\d])"
    # Brackets are also escaped to show them, as in \[1\].
    rf"|\\\[(?P<bracketed>(?=\s|[^\]]{{0,80}}(?:\\[a-z]|\^)){_BODY})\\\]"
    rf"|\\\((?P<inline>{_BODY})\\\)"
    rf"|(?<![$A-Za-z0-9])\$(?P<dollars>(?!\s){_BODY})(?<![\s(/,–-])\$(?![$A-Za-z0-9{{(])"
)
_TEX = re.compile(r"[\\^_{]")
_PROSE = re.compile(r"[^\W\d_]{2}\s+[^\W_]|[^\W_][,.;:]?\s+[^\W\d_]{2}|[^\x00-\u0400\u2000-\u2bff]")
_MACRO = re.compile(r"\\(?:[egx]?def|let|\w*command)\b")
_UNDERSTOOD = re.compile(r"&(?!(?:lt|gt|amp|quot);)\w+;")
_RAISED = str.maketrans("0123456789+−-=()ni", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾ⁿⁱ")
_LOWERED = str.maketrans("0123456789+−-=()", "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎")
_SPACED = frozenset("+−=×⋅·∗÷±<>≤≥≈≠→⇒⟹∈")
_ONE_TERM = re.compile(r"[\d.,]+|[^\W\d_]|\([^()]*\)")


class Formula(NamedTuple):
    latex: str
    display: bool
    typed: str


def formula_at(text: str, start: int, end: int) -> Formula | None:
    """The formula that starts here. "$740 for $5 million" and "$5 or 6$" have none."""
    match = FORMULA.match(text, start, end)
    if not match or not match.lastgroup or not (latex := match[match.lastgroup].strip()):
        return None
    could_be_money = match.lastgroup == "dollars" or "\n" not in match[0]
    is_tex = "\\" in latex if latex[0].isdigit() else _TEX.search(latex)
    if match[0][0] == "$" and could_be_money and not is_tex and _PROSE.search(latex):
        return None
    return Formula(latex, match.lastgroup in ("display", "bracketed"), match[0])


@lru_cache(maxsize=256)
def as_mathml(formula: Formula) -> str:
    """Empty if it cannot be typeset."""
    from math_core import LatexError, LatexToMathML

    # Models mean a percentage, where LaTeX would start a comment.
    latex = re.sub(r"(?<!\\)%", r"\\%", formula.latex)
    if latex.count("{") + latex.count("\\") > MOST_COMMANDS or _MACRO.search(latex):
        return ""
    try:
        converter = LatexToMathML(fancy_error=False)
        mathml = converter.convert_with_local_state(latex, displaystyle=formula.display)
    except (LatexError, UnicodeError):
        return ""
    return _UNDERSTOOD.sub(lambda entity: unescape(entity[0]), mathml)


def as_text(formula: Formula) -> str:
    """In Unicode, as in (a+b)/c², or as typed if that cannot show it."""
    try:
        lines = _text(fromstring(as_mathml(formula))).split("\n")
    except (ParseError, ValueError, RecursionError):
        return formula.typed
    return "\n".join(" ".join(line.split()) for line in lines)


def _text(element: Element) -> str:
    parts = [_text(child) for child in element]
    match element.tag, parts:
        case "mo", _ if element.text in _SPACED and element.get("lspace") != "0":
            return f" {element.text} "
        case (("mi" | "mn" | "mo" | "mtext"), _):
            return re.sub("[\u2062-\u2064]", "", element.text or "").replace("\u2061", " ")
        case "mspace", _:
            return " " * bool(element.attrib)
        case (("math" | "mrow" | "mstyle" | "mtd"), _):
            # Side by side, "2" and "1/2" would read as "21/2".
            return "".join(
                f"({part})" if child.tag == "mfrac" and not _stands_alone(parts, at) else part
                for at, (child, part) in enumerate(zip(element, parts, strict=True))
            )
        case "menclose", _ if element.get("notation") == "box":
            return "".join(parts)
    return _two_dimensional(element, parts)


def _two_dimensional(element: Element, parts: list[str]) -> str:
    match element.tag, parts:
        case "mfrac", [above, below] if "linethickness" not in element.attrib:
            return f"{_grouped(above)}/{_grouped(below)}"
        case "mtable", _ if element.get("displaystyle") == "true":
            return "\n".join(parts)
        case "mtr", _:
            return " ".join(parts)
        case "msqrt", _:
            return f"√{_grouped(''.join(parts))}"
        case "msup", [base, power]:
            base = _grouped(base) if element[0].tag in ("mfrac", "msqrt", "mrow") else base
            return base + _script(power, "^", _RAISED)
        case (("msub" | "munder"), [base, index]):
            return base + _script(index, "_", _LOWERED)
        case (("msubsup" | "munderover"), [base, index, power]):
            return f"{base}{_script(index, '_', _LOWERED)}{_script(power, '^', _RAISED)} "
    raise ValueError(element.tag)


def _stands_alone(parts: list[str], at: int) -> bool:
    around = parts[max(at - 1, 0) : at] + parts[at + 1 : at + 2]
    return all(part.strip() in _SPACED - {"÷"} for part in around)


def _grouped(text: str) -> str:
    text = text.strip()
    return text if _ONE_TERM.fullmatch(text) else f"({text})"


def _script(text: str, sign: str, small: dict[int, int]) -> str:
    tight = text.replace(" ", "")
    if all(ord(character) in small for character in tight):
        return tight.translate(small)
    return tight if tight in "′″" else f"{sign}{_grouped(text)} "
