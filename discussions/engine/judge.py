"""The checks on what a model wrote: its own words, the task's rules, and its citations."""

import asyncio
from dataclasses import dataclass

from councillib.providers.contract import Reply
from discussions.engine.open_turn import OpenTurn
from discussions.engine.research import Research
from discussions.engine.store import Store
from discussions.evidence.citations import UNSAID, Citation, check_citations
from discussions.formats import answers, own_words
from discussions.formats.values import Checked, Kind

NOT_OWN_WORDS = "The answer held no words of the councilor's own."
CUT_OFF = "The answer reached the output limit and ends early."
OTHER_VOICES = "Lines that it wrote for another speaker were removed."
FROM_THE_WEB = (
    "Some quotations are in no source. They may be from the web search, and are unchecked."
)
MOST_CITATIONS_NAMED = 5


@dataclass(frozen=True)
class Judged(Checked):
    citations: tuple[Citation, ...] = ()
    # The model's part of the text, without what code states above it.
    words: str = ""

    @property
    def lacks_its_ending(self) -> bool:
        return self.data.get("answer", True) is None

    @property
    def lacks_only_its_ending(self) -> bool:
        return self.lacks_its_ending and len(self.misses) == 1

    @property
    def faults(self) -> tuple[bool, bool, int]:
        """Sorts the better of two answers first."""
        return NOT_OWN_WORDS in self.misses, self.lacks_its_ending, len(self.misses)


class Judge:
    def __init__(self, open_turn: OpenTurn, store: Store, research: Research) -> None:
        self._open, self._step = open_turn, open_turn.step
        self._store, self._research = store, research

    async def reply(self, reply: Reply, *, small: bool) -> Judged:
        text, notes = reply.message.text.strip(), []
        if self._step.kind == Kind.SPEECH:
            text = own_words.without_own_label(text, self._open.turn.name)
            names = [seat.name for seat in self._store.seats.values()]
            whole, text = text, own_words.before_other_voices(text, names, bare_names_too=small)
            notes += [OTHER_VOICES] * (text != whole)
        if reply.truncated and not self._step.task.schema:
            text = own_words.whole_sentences(text) if small else text
            notes += [] if small else [CUT_OFF]
        if not (text or self._step.task.schema):
            return Judged("", misses=(NOT_OWN_WORDS,))
        return await self._words(text, tuple(notes))

    async def ended(self, first: Judged, ending: Reply) -> Judged:
        """Adds the closing line that was asked for, if the reply holds one that will do."""
        words = f"{answers.without_line(first.words)}\n\n{answers.line_in(ending.message.text)}"
        if self._step.task.check(words).data.get("answer"):
            return await self._words(words.strip(), first.notes)
        return first

    async def _words(self, words: str, notes: tuple[str, ...]) -> Judged:
        task = self._step.task
        checked = task.check(words)
        text = "\n\n".join([*(f"*{line}*" for line in task.preface), checked.text])
        citations = await self._citations(text)
        # Most providers never show the pages that their search read.
        if self._research.searched and any(each.problem == UNSAID for each in citations):
            citations = [each for each in citations if each.problem != UNSAID]
            notes += (FROM_THE_WEB,)
        misses = checked.misses
        false = [each.text for each in citations if not each.found][:MOST_CITATIONS_NAMED]
        if false and self._step.kind == Kind.CONCLUSION:
            misses += (f"It rests on citations that are not in the sources: {'; '.join(false)}.",)
        return Judged(text, checked.data, misses, notes + checked.notes, tuple(citations), words)

    async def _citations(self, text: str) -> list[Citation]:
        sources = list(self._store.sources)
        if not sources or self._step.kind not in (Kind.SPEECH, Kind.CONCLUSION):
            return []
        said = [self._store.discussion.topic, *self._research.passages]
        said += [turn.uncited_text for turn in self._open.transcript.turns.values()]
        return await asyncio.to_thread(check_citations, text, sources, said)
