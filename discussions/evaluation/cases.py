"""Checks a file's records, and makes each a question with its expected answer."""

import json
import re
from dataclasses import dataclass
from string import ascii_lowercase

from councillib.errors import CouncilError
from councillib.text import printable
from discussions.evaluation.records import Record, read_records
from discussions.formats.answers import same
from discussions.start.options import Options
from discussions.start.proposal import Proposal

MAX_QUESTIONS = 5_000
LONGEST_ANSWER = 200
# Left open, these would be framed as options in other words, which no expected answer matches.
IMPLIED_OPTIONS = (("yes", "no"), ("true", "false"))
# The first of them that a cell holds divides it.
OPTION_SEPARATORS = ("|", "\n", ";", ", ", ",")
PATH_SEPARATORS = ("|", "\n", ";")
_DECIMAL_COMMA = re.compile(r"(-?(?:\d+|\d{1,3}(?:[. \xa0\u202f]\d{3})+)),(\d+)")
_THOUSANDS_OR_DECIMALS = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Case:
    # The file and line, for messages.
    place: str
    question: str
    expected: str
    options: tuple[str, ...]
    attach: tuple[str, ...]


def read_cases(data: bytes, name: str, limit: int | None = None) -> list[Case]:
    """Returns the first `limit` questions, or raises with the line that is wrong."""
    records = read_records(data, name)[:limit]
    if len(records) > MAX_QUESTIONS:
        raise CouncilError(
            f"{name} holds {len(records):,} questions, and the most is {MAX_QUESTIONS:,}. Split "
            "it, or set a limit."
        )
    cases = []
    for record in records:
        try:
            cases.append(_case(record))
        except CouncilError as error:
            raise CouncilError(f"{record.place}: {error}") from error
    return cases


def _case(record: Record) -> Case:
    question = Proposal(_text(record, "question")).checked_topic()
    expected = _text(record, "answer")
    if len(expected) > LONGEST_ANSWER or "\n" in expected:
        raise CouncilError(
            "`answer` is too long to be matched. Give only the option, number or name."
        )
    options = _list(record, "options", OPTION_SEPARATORS) or next(
        (pair for pair in IMPLIED_OPTIONS if expected.lower() in pair), ()
    )
    if options:
        Options(options=options).check()
        expected = _among(options, expected)
    elif record.decimal_comma:
        expected = _with_decimal_point(expected)
    return Case(record.place, question, expected, options, _list(record, "attach", PATH_SEPARATORS))


def _text(record: Record, field: str) -> str:
    value = record.fields.get(field)
    if not (text := "" if value is None else _scalar(value, field)):
        raise CouncilError(f"`{field}` is missing or empty. Fill it in, or remove the line.")
    return text


def _scalar(value: object, field: str) -> str:
    if not isinstance(value, str | bool):
        raise CouncilError(f"`{field}` holds something that is neither text nor a number.")
    return printable(value if isinstance(value, str) else json.dumps(value)).strip()


def _list(record: Record, field: str, separators: tuple[str, ...]) -> tuple[str, ...]:
    value = record.fields.get(field) or []
    if isinstance(value, str) and re.fullmatch(r"\s*\[.*\]\s*", value, re.S):
        try:
            value = json.loads(value, parse_float=str, parse_int=str)
        except (ValueError, RecursionError):
            raise CouncilError(f"`{field}` is not a JSON list. Write it as a|b|c.") from None
    if isinstance(value, str):
        value = value.split(next((each for each in separators if each in value), separators[0]))
    items = value if isinstance(value, list) else [value]
    return tuple(filter(None, (_scalar(item, field) for item in items)))


def _among(options: tuple[str, ...], expected: str) -> str:
    by_letter = dict(zip(ascii_lowercase, options, strict=False))
    named = next(
        (each for each in sorted(options, key=expected.__ne__) if same(each, expected)), None
    )
    if option := named or by_letter.get(expected.lower()):
        return option
    raise CouncilError(
        f"the answer {expected!r} is not among the options ({' | '.join(options)}). Write it as "
        "one of them, or as its letter."
    )


def _with_decimal_point(expected: str) -> str:
    if _THOUSANDS_OR_DECIMALS.fullmatch(expected):
        whole, rest = re.split("[.,]", expected)
        raise CouncilError(
            f"in a file with semicolons, the answer {expected} could be {whole}{rest} or "
            f"{whole}.{rest}0. Write it as one of those."
        )
    number = _DECIMAL_COMMA.fullmatch(expected)
    return re.sub(r"[^\d-]", "", number[1]) + f".{number[2]}" if number else expected
