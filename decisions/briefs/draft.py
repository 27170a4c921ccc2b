"""Drafts a brief from the record, with no model call, and the same for every reader."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from decisions import export, records
from decisions.briefs.conclusion import Use, lines_by_use
from decisions.briefs.parts import LONGEST_TITLE, Part, embedded, part
from decisions.people import people_phrase
from discussions.formats import answers
from discussions.formats.values import Kind
from discussions.models import Discussion, Seat, Turn
from discussions.transcript import outline, phrases
from discussions.transcript.plain_text import plain_text
from discussions.transcript.recommendation import card, recommendation_of

RECOMMENDED = "The council’s recommendation"
UNDECIDED = "No decision has been recorded."
# Characters, so that a draft is usually one page. The owner may write more.
ROOM = {"line": 200, "passage": 420, "part": 800}
MOST_DRAFTED_LINES = 8
MOST_OPTIONS = 4
MOST_NAMES = 4

_SENTENCE_END = re.compile(r"[.!?؟।](?=\s)|[。！？]")


class Draft:
    def __init__(
        self, discussion: Discussion, seats: Sequence[Seat], turns: Sequence[Turn]
    ) -> None:
        self._discussion, self._seats, self._turns = discussion, seats, turns
        self._conclusion = outline.finished_conclusion(self._turns)
        self._advice = recommendation_of(discussion, self._seats, self._turns)
        self._advised = self._advice["option"] if self._advice else None
        self.decision = records.decision_of(discussion)
        # Then the council's reasons, risks and first step are those of another option.
        self._departs = bool(
            self.decision
            and self._advised
            and not answers.same(self.decision.option, self._advised)
        )

    def parts(self) -> list[Part]:
        """Returns all but the sources, which depend on what the owner makes of these."""
        question = (self._advice and self._advice["question"]) or self._discussion.topic
        return [
            part("title", _clipped(str(self._discussion), LONGEST_TITLE - 2)),
            part("question", _clipped(question, ROOM["passage"])),
            part("decision", "\n".join(self._decision()), None if self.decision else RECOMMENDED),
            part("reasons", "\n".join(self._reasons())),
            part("risks", "\n".join(self._risks())),
            part("dissent", "\n".join(self._dissent())),
            part("team", "\n".join(self._team())),
            part("steps", "\n".join(self._steps())),
            part("outcome", "\n".join(self._outcome())),
        ]

    @cached_property
    def _said(self) -> dict[Use, list[str]]:
        if not self._conclusion:
            return defaultdict(list)
        return lines_by_use(self._conclusion, self._seats, self._discussion.format)

    @property
    def _sure(self) -> str:
        confidence = self._advice["confidence"] if self._advice else None
        return "" if confidence is None else f" ({confidence}% sure)"

    def _decision(self) -> Iterator[str]:
        if decision := self.decision:
            yield _clipped(decision.option, ROOM["passage"])
            by = f"Decided by {_brief(decision.decided_by)}." if decision.decided_by else ""
            advised = f"The council recommended “{_brief(self._advised or '')}”{self._sure}."
            agreed = f"The council recommended the same{self._sure}." if self._advised else ""
            yield f"{by} {advised if self._departs else agreed}"
            if decision.expected:
                likely = "" if decision.likelihood is None else f" ({decision.likelihood}% likely)"
                yield f"Expected{likely}: {_brief(decision.expected, 'passage')}"
        elif self._advised:
            yield _clipped(self._advised, ROOM["passage"])
            yield from _within(self._said[Use.ANSWER], "passage")
            yield f"This is the council’s advice{self._sure}. {UNDECIDED}"
        elif answer := _within(self._said[Use.ANSWER], "part"):
            yield from (*answer, UNDECIDED)
        else:
            yield f"The council has made no recommendation. {UNDECIDED}"

    def _reasons(self) -> Iterator[str]:
        own = _within(self.decision.reason.splitlines(), "part") if self.decision else []
        yield from own
        if self._departs:
            return
        answer, reasons = self._said[Use.ANSWER], self._said[Use.REASONS]
        if self.decision and not self._advised:
            # Nothing tells whether the decision follows this conclusion.
            if answer:
                yield f"The council concluded: {_brief(' '.join(answer), 'passage')}"
            yield from _within(reasons, "passage")
        elif self.decision:
            yield from _within(reasons or answer, "passage" if own else "part")
        else:
            yield from _within(reasons, "part")

    def _risks(self) -> Iterator[str]:
        if not self._departs:
            yield from _within(self._said[Use.RISKS], "passage")
        for each in self._advice["assumptions"][:3] if self._advice else ():
            assumed = _brief(each["assumed"] or "nothing.")
            yield f"- Not answered: {_brief(each['question'])} Assumed: {assumed}"
        turns = [turn for turn in self._turns if turn.kind == Kind.SPEECH]
        if len({turn.seat_id for turn in turns}) > 1 and outline.has_one_model(turns):
            yield phrases.ONE_MODEL

    def _dissent(self) -> Iterator[str]:
        if self._departs:
            why = _within(self._said[Use.REASONS] or self._said[Use.ANSWER], "passage")
            yield f"The council preferred “{_brief(self._advised or '')}”{':' if why else '.'}"
            yield from why
        else:
            yield from _within(self._said[Use.DISSENT], "passage")
        if not (self._advice and self._advised):
            return
        if overruling := card(self._advice, self._turns).overruling:
            yield _clipped(overruling, ROOM["passage"])
        last = {s["name"]: s["option"] for r in self._advice["stances"] for s in r if s["option"]}
        others = defaultdict(list)
        for name, option in last.items():
            if option != self._advised:
                others[option].append(name)
        for option, names in list(others.items())[:MOST_OPTIONS]:
            who = f"{len(names)} of {phrases.counted(len(last), 'councilor')}"
            yield f"- In the end {who} chose “{_brief(option)}”{_named(names)}."

    def _team(self) -> Iterator[str]:
        # With no reader, so that nobody's own view is in it before an anonymous poll shows any.
        poll = export.poll_for(self._discussion, None, blind=False)
        if not (poll and poll["stances"]):
            return
        how = ", anonymously" if poll["anonymous"] else ""
        yield f"Of {people_phrase(poll['invited'])} asked, {poll['answered']} answered{how}."
        groups = export.by_option(poll["stances"])
        for place, group in enumerate(groups[:MOST_OPTIONS]):
            views = group["views"]
            names = _named([view["name"] for view in views if view["name"]])
            sure = f"{group['sure']}% sure{' on average' if views[1:] else ''}"
            line = f"- {len(views)} for “{_brief(group['option'])}”{names}, {sure}."
            surest = max(views, key=lambda view: (bool(view["reason"]), view["confidence"]))
            if surest["reason"] and place < 2:
                speaker = _brief(surest["name"] or "One") if views[1:] else "They"
                line += f" {speaker} said: “{_brief(surest['reason'])}”"
            yield line
        if rest := sum(len(group["views"]) for group in groups[MOST_OPTIONS:]):
            yield f"- {rest} for other answers."

    def _steps(self) -> Iterator[str]:
        if not self._departs:
            yield from _within(self._said[Use.STEPS], "passage")
        if self.decision and (day := self.decision.review_on) and not self.decision.reviewed_at:
            yield f"Review the decision on {day.day} {day:%B %Y}."

    def _outcome(self) -> Iterator[str]:
        if self.decision and self.decision.reviewed_at:
            yield from _within(self.decision.outcome.splitlines(), "passage")
            right = _brief(self.decision.right_option)
            yield f"What proved right: {right}" if right else "Nobody can tell what was right."

    def sources(self, written: Sequence[Part]) -> Part:
        """Lists the conclusion's citations that were found, and that these parts still hold."""
        words = " ".join(" ".join(each["text"] for each in written).split())
        places = defaultdict(set)
        for each in self._conclusion.citations if self._conclusion else ():
            cited = " ".join(plain_text(each["text"]).split())
            if each["found"] and re.search(rf"{re.escape(cited)}(?!\d)", words):
                places[each["source"]].add((each["line"], each["end_line"] or each["line"]))
        listed = "; ".join(_place(name, spans) for name, spans in places.items())
        return part("sources", listed and f"Verified citations: {_clipped(listed, ROOM['part'])}.")


def _place(source: str, spans: set[tuple[int, int]]) -> str:
    lines = [
        f"{first}–{last}" if last > first else str(first) for first, last in sorted(spans) if first
    ]
    unit = "line" if "".join(lines).isdigit() and not lines[1:] else "lines"
    return f"{_brief(source)}, {unit} {', '.join(lines)}" if lines else _brief(source)


def _named(names: Sequence[str]) -> str:
    shown = ", ".join(embedded(_clipped(name, 60)) for name in names[:MOST_NAMES])
    return f" ({shown})" if 0 < len(names) <= MOST_NAMES else ""


def _brief(words: str, room: str = "line") -> str:
    return embedded(_clipped(words, ROOM[room]))


def _within(lines: Sequence[str], room: str) -> list[str]:
    """Returns the first lines, ending in an ellipsis if any of it was left out."""
    lines = [line for line in lines if line.strip()]
    kept: list[str] = []
    left = ROOM[room]
    for line in lines:
        if kept and (len(kept) == MOST_DRAFTED_LINES or left < min(len(line), ROOM["line"] // 2)):
            return [*kept[:-1], f"{kept[-1].removesuffix(' …')} …"]
        kept.append(_clipped(line, left))
        left = 0 if len(line) > left else left - len(line)
    return kept


def _clipped(text: str, room: int) -> str:
    """Returns one line, cut after a sentence where it can be, and else after a word."""
    text = " ".join(text.strip()[: room * 4].split())
    if len(text) <= room:
        return text
    ends = [found.end() for found in _SENTENCE_END.finditer(text, room // 2, room)]
    space = text.rfind(" ", room // 2, room)
    return f"{text[: ends[-1] if ends else space if space > 0 else room]} …"
