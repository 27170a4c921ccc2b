"""The closing line, `Answer: OPTION (NN%)`: asking for it, reading it, and comparing answers."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from decimal import Decimal
from functools import partial
from typing import Any

from councillib.structured import TEXT, one_of, read_object, record, text_in
from discussions.formats.values import Checked, Task

LONGEST_LINE = 400
NO_LINE = "It does not end with a line of the form `Answer: … (NN%)`."
NOT_AN_OPTION = "Its `Answer:` line names none of the options."

_PERCENTAGES = [f"{tens}0%" for tens in range(1, 11)]
_FENCE = re.compile(r"\s*(```|~~~)")
_LABEL = re.compile(
    r"(?:^[\s#*_`+•-]*|(?<=[.!?。]) [*_`]*)(?:(?:my|final|revised) ){0,2}answer[*_` ]*:", re.I
)
_IN_A_SENTENCE = re.compile(r"\banswer is:? (.+?)(?:[.,] |$)", re.IGNORECASE | re.MULTILINE)
_PERCENT = r"(?P<sure>\d{1,3}(?:[.,]\d+)?)"
_WORD = r"(?:confiden(?:ce|t)|sure|certain(?:ty)?)"
_CONFIDENCE = (
    re.compile(rf"[(\[] ?(?:{_WORD}:? )?[~≈]?{_PERCENT} ?%(?: {_WORD})? ?[)\]]", re.I),
    re.compile(rf"(?:[,;–—-]| with)? {_WORD}:? {_PERCENT} ?%$", re.I),
    re.compile(rf"(?:[,;–—-]| with)? {_PERCENT} ?% {_WORD}$", re.I),
    re.compile(rf"(?:[,;]| [–—-]) {_PERCENT} ?%$"),
    re.compile(r"\((?P<share>0\.\d+|1\.0+)\)$"),
)
_NUMBER = re.compile(
    r"(?P<sign>-?)(?P<currency>[$€£¥]?) ?(?P<digits>\d{1,3}(?:,\d{3})+|\d+)(?P<decimals>\.\d+)?"
    r" ?(?P<unit>%|[^\W\d]+(?:[ /][^\W\d]+){0,3})?"
)
_SCALE = re.compile(r"(?:[kmb]|bn|hundred|thousand|[mb]illion|trillion|dozen|or|and)\b")
_PLACEHOLDERS = {"option", "your answer", "number", "result", "…"}


@dataclass(frozen=True)
class Answer:
    option: str
    # From 0 to 100, if it was given.
    confidence: int | None = None

    @classmethod
    def of(cls, data: Mapping[str, Any]) -> "Answer | None":
        """Returns the answer that a turn's data holds, if any."""
        return cls(**data["answer"]) if data.get("answer") else None

    def __str__(self) -> str:
        return self.option if self.confidence is None else f"{self.option} ({self.confidence}%)"


def request(options: Sequence[str]) -> str:
    return f"End with {_line_wanted(options)}"


def with_closing_line(task: Task, options: Sequence[str]) -> Task:
    """Returns the task, asking for the line too. Its turn's data then holds the `answer`."""
    return replace(
        task,
        instruction=f"{task.instruction}\n\n{request(options)}",
        brief=f"{task.brief}\nEnd with {_line_described(options)}",
        brief_tokens=task.brief_tokens + 30,
        check=partial(_check, task.check, options),
        ask_for_ending=f"What is your final answer? Reply with only {_line_described(options)}",
        brief_ending_schema=record(
            final_answer=one_of(list(options)) if options else TEXT, how_sure=one_of(_PERCENTAGES)
        ),
    )


def read(text: str, options: Sequence[str] = ()) -> Answer | None:
    """Reads the last `Answer:` line that is neither quoted nor code. No options leaves it open."""
    stated = _stated(text)
    if stated is None:
        return None
    # An option may itself end like a confidence, as in "Raise prices (10%)".
    if whole := next((each for each in options if _key(each) == _key(stated)), None):
        return Answer(whole)
    words, confidence = _split(stated)
    if options:
        option = _among(words, options)
        return Answer(option, confidence) if option else None
    return Answer(words, confidence) if words and _key(words) not in _PLACEHOLDERS else None


def without_line(text: str) -> str:
    lines = text.splitlines()
    for index, start, _ in _labels(lines):
        lines[index] = lines[index][:start]
    return "\n".join(lines).rstrip()


def own_lines(lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Yields the lines that are neither quoted nor code, each with its index."""
    fence = ""
    for index, line in enumerate(lines):
        if opening := _FENCE.match(line):
            fence = "" if fence == opening[1] else fence or opening[1]
        elif not (fence or line.lstrip().startswith(">")):
            yield index, line


def last_line(text: str) -> str:
    """Returns what follows `Answer:`, if that begins the very last line."""
    lines = text.rstrip().splitlines()
    ending = (rest for at, column, rest in _labels(lines) if (at + 1, column) == (len(lines), 0))
    return next(ending, "")


def line_in(reply: str) -> str:
    """Returns the closing line in a reply that was asked for nothing else, labelled or not."""
    form = read_object(reply)
    if chosen := text_in(form.get("final_answer")):
        return f"Answer: {chosen} ({text_in(form.get('how_sure'))})".removesuffix(" ()")
    first = _plain("".join(reply.strip().splitlines()[:1])[:LONGEST_LINE])
    words, confidence = _split(first)
    is_bare = confidence is not None or is_number(words)
    stated = _stated(reply)
    if stated is None and (told := _IN_A_SENTENCE.search(reply[-LONGEST_LINE:])):
        stated = _plain(told[1])
    stated = stated or first * is_bare
    return f"Answer: {stated}" if stated else ""


def is_number(answer: str) -> bool:
    """Says whether it is a number, with at most a one-word unit."""
    number = _NUMBER.fullmatch(_key(answer))
    return number is not None and " " not in (number["unit"] or "")


def same(one: str, other: str) -> bool:
    """Says whether two answers agree, as "$1,800" and "1800.00" do."""
    if _key(one) == _key(other):
        return True
    a, b = _NUMBER.fullmatch(_key(one)), _NUMBER.fullmatch(_key(other))
    if not (a and b and _value(a) == _value(b)):
        return False
    if a["currency"] and b["currency"] and a["currency"] != b["currency"]:
        return False
    shorter, longer = sorted((a["unit"] or "", b["unit"] or ""), key=len)
    return longer.startswith(shorter) if shorter else not _SCALE.match(longer)


def among(answer: str, options: Sequence[str]) -> str | None:
    """Returns the option that is this answer, or else the first that agrees with it."""
    return answer if answer in options else next((e for e in options if same(e, answer)), None)


def spellings(answers: Sequence[str], options: Sequence[str] = ()) -> dict[str, str]:
    """Maps each answer to the first that agrees with it. Options are never merged."""
    first = {option: option for option in options}
    for answer in answers:
        first.setdefault(answer, next((e for e in first.values() if same(e, answer)), answer))
    return first


def leader(answers: Sequence[str], options: Sequence[str] = ()) -> str | None:
    """Returns the answer that most hold, or None if there is a tie."""
    spelt = spellings(answers, options)
    top = Counter(spelt[answer] for answer in answers).most_common(2)
    return top[0][0] if top and [count for _, count in top[1:]] != [top[0][1]] else None


def _line_wanted(options: Sequence[str]) -> str:
    if not options:
        return (
            "one line of the form `Answer: RESULT (NN%)`. RESULT is the number, the name or a few "
            "words, and NN is how likely you think it is to be right."
        )
    listed = "".join(f"\n- {option}" for option in options)
    return (
        "one line of the form `Answer: OPTION (NN%)`. NN is how likely you think it is to be the "
        f"best choice, and OPTION is one of these, copied exactly:{listed}"
    )


def _line_described(options: Sequence[str]) -> str:
    """Has no placeholders, which a small model copies."""
    what = (
        f"one of these: {'; '.join(options)}" if options else "the number, the name or a few words"
    )
    return f'one line: "Answer:", then {what}. Add how sure you are, as a percentage in brackets.'


def _check(inner: Callable[[str], Checked], options: Sequence[str], text: str) -> Checked:
    checked, answer = inner(text), read(text, options)
    miss = NO_LINE if _stated(text) is None or not options else NOT_AN_OPTION
    return replace(
        checked,
        data={**checked.data, "answer": answer and asdict(answer)},
        misses=checked.misses if answer else (*checked.misses, miss),
    )


def _labels(lines: Sequence[str]) -> Iterator[tuple[int, int, str]]:
    """Yields where each `Answer:` stands, by line and column, and the rest of its line."""
    for index, line in own_lines(lines):
        offset = max(0, len(line) - LONGEST_LINE)
        if label := _LABEL.search(line.replace("：", ":"), offset):
            yield index, label.start(), line[label.end() :]


def _stated(text: str) -> str | None:
    lines = text.splitlines()
    # Some models fence the closing line, since the request shows it as code.
    if len(lines) > 2 and _FENCE.match(lines[-1]) and lines[-3].strip() in ("```", "```text"):
        lines = [*lines[:-3], lines[-2]]
    if not (labels := list(_labels(lines))):
        return None
    index, _, rest = labels[-1]
    below = (line for line in lines[index + 1 :] if line.strip())
    return _plain(rest) or _plain(next(below, "")[:LONGEST_LINE])


def _split(stated: str) -> tuple[str, int | None]:
    """Parts what was chosen from the confidence, and drops any remark after that."""
    for pattern in _CONFIDENCE:
        if found := list(pattern.finditer(stated)):
            last = found[-1].groupdict()
            share = last.get("share")
            sure = float(share) * 100 if share else float(last["sure"].replace(",", "."))
            return _plain(stated[: found[-1].start()]), round(sure) if sure <= 100 else None
    return _plain(stated.removesuffix("(NN%)")), None


def _among(words: str, options: Sequence[str]) -> str | None:
    """Finds the option that the words give. "Do not merge" must never be read as "merge"."""
    given = _key(words)
    for each in (given, re.sub(r"^option:? ", "", given)):
        exact = [option for option in options if _key(option) == each]
        with_remark = [
            o for o in options if re.match(rf"{re.escape(_key(o))}(\)|[.:] | [(–—])", each)
        ]
        begun = [o for o in options if each and _key(o).startswith(f"{each} ")]
        for found in (exact, [o for o in options if same(o, each)], with_remark, begun):
            if len(found) == 1:
                return found[0]
    return None


def _plain(text: str) -> str:
    text = re.sub(r"\\(?:boxed|text)\{([^{}]*)\}", r"\1", " ".join(text.split()))
    text = re.sub(r"\*\*|`|\\[()\[\]]|\\(?=[$%])", "", text)
    text = text.translate({ord("（"): "(", ord("）"): ")", ord("％"): "%"})
    return text.strip(" *\"'“”«»").rstrip(".。").strip(" *\"'“”«»")


def _key(text: str) -> str:
    folded = unicodedata.normalize("NFKC", _plain(text)).casefold()
    return folded.replace("’", "'").replace("−", "-").strip("_")


def _value(number: re.Match[str]) -> Decimal:
    return Decimal(number["sign"] + number["digits"].replace(",", "") + (number["decimals"] or ""))
