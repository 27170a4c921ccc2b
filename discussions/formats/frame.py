"""The chair's frame: the question put neutrally, the options, and what the asker is asked."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from councillib.structured import TEXT, items_in, list_of, one_of, read_object, record, text_in
from discussions.formats import answers, casting
from discussions.formats.values import Agenda, Checked, Kind, Task, Transcript

MOST_OPTIONS = 6
MOST_QUESTIONS = 3
MOST_WITHHELD = 10
# A shorter quotation is no sentence, and withholding it would maim others.
SHORTEST_WITHHELD = 6
LONGEST_OPTION = 120
LONGEST_SENTENCE = 1_000
UNREAD = "The frame could not be read, so the council takes the question as it was asked."
WITHHELD = "Withheld from the councilors, as the asker's own leaning:"
AS_ASKED = "The council takes the question as it was asked, and chooses among:"
OPEN = "The answer is left open."

_QUOTES = "'‘’\"“”"
_ENGLISH = re.compile(r"\b(?:the|and|how|what|which|than|does|did|many|should)\b", re.IGNORECASE)
_OPINION = re.compile(
    r"\b(?:I|we|me|us|my|our|personally|honestly|frankly|obvious(?:ly)?|clear(?:ly)?|surely|"
    r"definitely|probably|should|ought|must|best|better|right|wrong|mistake|prefer\w*|"
    r"favou?r\w*|lean\w*|convinced|way to go|no-brainer)\b",
    re.IGNORECASE,
)
_ACTION, _OPEN_KINDS = "an action", ("a number", "a name")
_OPTIONS = (
    '"options": if it is an action, the two to six real courses of action, each in at most eight '
    "words. Include any that the asker names, and end with doing nothing. Otherwise []."
)
_FIXED = '"options": [], since the asker has fixed them as: {}.'
_INSTRUCTION = """\
Frame this question for the councilors. Do not answer it or hint at an answer. Write in the \
question's language. Reply with JSON only, with these keys.
"favoured": if the asker says which answer they themselves believe in or want, that sentence of \
theirs, copied from above with no word changed. Never a sentence that gives facts or asks the \
question. If there is no such sentence, [].
"answer_is": what the asker wants to be told: "a number", "a name" or "an action".
"question": what is to be settled, as one neutral question that leaves out the asker's opinion.
{options}
"questions": at most three things that only the asker can tell you and that would change the \
answer, each as {{"ask": "…", "assume": "what to assume if they do not reply"}}. If the question \
can be answered as it stands, []."""


@dataclass(frozen=True)
class Question:
    ask: str
    assume: str
    answer: str = ""


@dataclass(frozen=True)
class Frame:
    """What stands once the chair has spoken and the asker has replied, or neither has."""

    question: str = ""
    options: tuple[str, ...] = ()
    withheld: tuple[str, ...] = ()
    questions: tuple[Question, ...] = ()

    @classmethod
    def of(cls, data: Mapping[str, Mapping[str, Any]], fixed: Sequence[str] | None) -> Self:
        """Takes the data of the complete turns, by their kind."""
        framed, reply = data.get(Kind.FRAME, {}), data.get(Kind.ANSWERS, {})
        given = iter(reply.get("answers", ()))
        return cls(
            framed.get("question", ""),
            tuple(reply.get("options", framed.get("options", fixed or ()))),
            tuple(framed.get("withheld", ())),
            tuple(Question(**each, answer=next(given, "")) for each in framed.get("questions", ())),
        )

    @classmethod
    def so_far(cls, agenda: Agenda, transcript: Transcript) -> Self:
        turns = transcript.complete(Kind.FRAME, Kind.ANSWERS)
        return cls.of({turn.kind: turn.data for turn in turns}, agenda.options.options)

    @property
    def assumptions(self) -> list[Question]:
        return [each for each in self.questions if not each.answer]

    @property
    def briefing(self) -> str:
        """Returns what every later speaker is told of it, but for the options."""
        lines = [f"The chair puts the question this way: {self.question}"] if self.question else []
        for each in self.questions:
            reply = f"They answered: {each.answer}" if each.answer else f"Assume: {each.assume}"
            lines.append(f"The asker was asked: {each.ask} {reply}")
        return without("\n".join(lines), self.withheld)


def task(agenda: Agenda) -> Task:
    fixed = agenda.options.options or ()
    kind = one_of([_ACTION, *_OPEN_KINDS])
    question = record(ask=TEXT, assume=TEXT)
    return Task(
        instruction=_INSTRUCTION.format(
            options=_FIXED.format("; ".join(fixed)) if fixed else _OPTIONS
        )
        + f"\n{casting.instruction(agenda.candidates)}".rstrip(),
        # A small model takes facts for leanings, and asks what it has been told.
        brief=""
        if fixed
        else (
            'Is the answer "a number", "a name" or "an action"? If it is an action, list two or '
            "three things that the asker could do, each in a few words. Reply with JSON: "
            '{"answer_is": "…", "options": ["…", "…"]}.'
        ),
        tokens=1_000 + casting.TOKENS * bool(agenda.candidates),
        schema=record(
            favoured=list_of(TEXT),
            answer_is=kind,
            question=TEXT,
            options=list_of(TEXT),
            questions=list_of(question),
            **casting.properties(agenda.candidates),
        ),
        brief_schema=record(answer_is=kind, options=list_of(TEXT)),
        check=partial(_read, agenda),
        ask_again_on_miss=False,
        if_skipped=f"{AS_ASKED}\n\n{_listed(fixed)}",
    )


def without(text: str, withheld: Sequence[str]) -> str:
    for sentence in sorted(withheld, key=len, reverse=True):
        text = text.replace(f"{sentence} ", "").replace(sentence, "")
    return text.strip()


def _listed(options: Sequence[str]) -> str:
    return "\n".join(f"- {literal(option)}" for option in options) or OPEN


def _read(agenda: Agenda, text: str) -> Checked:
    answer = read_object(text)
    if not isinstance(answer.get("options"), list):
        return Checked("", notes=(UNREAD,))
    question = text_in(answer.get("question"))[:LONGEST_SENTENCE]
    quoted = items_in(answer.get("favoured"))[:MOST_WITHHELD]
    found = (each for quote in quoted for each in _as_written(text_in(quote), agenda.topic))
    withheld = [each for each in dict.fromkeys(found) if not _is_plain_fact(each, agenda.topic)]
    if not without(f"{agenda.topic} {question}", withheld):
        withheld = []
    question = without(question, withheld)
    offered = [] if answer.get("answer_is") in _OPEN_KINDS else _options(answer["options"])
    options = list(agenda.options.options or offered)
    questions = [
        {key: text_in(each.get(key))[:LONGEST_SENTENCE] for key in ("ask", "assume")}
        for each in items_in(answer.get("questions"))
        if isinstance(each, dict) and text_in(each.get("ask"))
    ][:MOST_QUESTIONS]
    return Checked(
        f"{literal(question)}\n\n{_listed(options)}".strip(),
        {"question": question, "options": options, "withheld": withheld, "questions": questions}
        | casting.data(answer, agenda.candidates),
        notes=tuple(f"{WITHHELD} “{sentence}”" for sentence in withheld),
    )


def _options(listed: list[Any]) -> list[str]:
    given = [text_in(each).rstrip(".")[:LONGEST_OPTION] for each in listed[: 2 * MOST_OPTIONS]]
    options = list(dict.fromkeys(answers.spellings(list(filter(None, given))).values()))
    # Guesses at a number would bind every seat, and a weak chair's are all wrong.
    if len(options) < 2 or 2 * sum(map(answers.is_number, options)) >= len(options):
        return []
    # The last one stays, because it is to do nothing.
    return [*options[:-1][: MOST_OPTIONS - 1], options[-1]]


def _is_plain_fact(sentence: str, topic: str) -> bool:
    """Catches a weak chair that takes the question's facts for a leaning. It knows only English."""
    return bool(_ENGLISH.search(topic)) and not _OPINION.search(sentence)


def _as_written(quote: str, topic: str) -> list[str]:
    """Finds a quotation in the question, whatever its case, line breaks and quotation marks."""
    quote = quote.strip(f"{_QUOTES}.!…。 ")
    if not SHORTEST_WITHHELD <= len(quote) <= LONGEST_SENTENCE:
        return []
    loose = {" ": r"\s+"} | dict.fromkeys(_QUOTES, f"[{_QUOTES}]")
    pattern = "".join(loose.get(letter) or re.escape(letter) for letter in quote)
    return re.findall(rf"(?<![A-Za-z]){pattern}(?![A-Za-z])[.!…。]*", topic, re.IGNORECASE)


def literal(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>#|~])", r"\\\1", text)
