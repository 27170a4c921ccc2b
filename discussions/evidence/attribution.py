"""Whether quoted words are credited to a source, or are the councilor's own."""

import re
from collections.abc import Sequence
from typing import Literal

from councillib.documents.source import Source
from discussions.evidence.quotations import Quotation

_REACH = 300
_MOST_NAMES = 200
_DOCUMENT = (
    "sources?|report|document|docs|file|page|section|readme|contract|lease|agreement|clause|policy"
    "|memo|paper|study|article|author|plan|proposal|attachment|comment|spec|manual|log|code|pdf"
)
_CUES = re.compile(
    r"\b(?P<own>(?<!they )(?<!\ws )(?:say|write|state)|tell|telling|ask|asking|reply|announce"
    r"|(?:should|could|would|must|might|to|can|will)(?: not| just| simply)? (?:read|state|say)"
    r"|propose|proposed|suggest|suggested|recommend|try|imagine|suppose|reword\w*|rewrite|rephrase"
    r"|slogan|tagline|motto|pitch|something like|instead|i['’]d|i would|my advice)\b"
    r"|(?P<credit>\b(?:says?|said|states?|stated|reads|writes?|wrote|puts it|according to|per"
    r"|notes|noted|claims|warns|admits|promises|concludes|requires|specifies|describes|quot\w+"
    r"|verbatim|excerpt|passage|laut|heißt es|steht|sagt|selon|dit|indique|según|dice|segundo|diz"
    r"|согласно|сказано|говорится)\b|说|指出|写道|写着|提到|によると|によれば|따르면)"
    rf"|\b(?P<document>{_DOCUMENT})\b",
    re.IGNORECASE,
)
# 'Add a clause that says "…"' proposes the words, whatever follows the verb.
_DRAFTING = re.compile(
    r"(?:^\W*|\b(?:should|could|would|to|and|then|just|please) )"
    r"(?:add|insert|put|send|draft|post|publish|include|use|change|replace|amend|update)\b"
    r"|建议|可以说|告诉",
    re.IGNORECASE,
)
_THAT_SAYS = re.compile(r"\bthat (?:says|reads|states)\W*\Z|可以说\W*\Z|建议.*说\W*\Z")
_CREDIT_AFTER = re.compile(
    rf"\W{{0,6}}(?:(?:as |in |from )?(?:the|your|its) (?:\w+ )?(?:{_DOCUMENT})(?: (?:says|states"
    rf"|reads|notes|warns|puts it)\b|\W*\Z)|(?:says|states|writes|according to|per)\b)"
    rf"|\W{{0,3}}[(\[—–] ?(?:{_DOCUMENT})\b|[」』]と(?:あ|書|記|述)",
    re.IGNORECASE,
)

Voice = Literal["own", "source", ""]


class Attribution:
    def __init__(self, text: str, sources: Sequence[Source]) -> None:
        self._text = text
        names = (source.name.rpartition("/")[2] for source in sources[:_MOST_NAMES])
        self._names = [name for name in names if name]

    def voice(self, quote: Quotation) -> Voice:
        """Whose words the sentence around a quotation says they are. The nearest cue decides."""
        lead = self._lead_in(quote)
        cues = [cue.lastgroup for cue in _CUES.finditer(lead)]
        verbs = [cue for cue in cues if cue != "document"]
        is_drafted = _DRAFTING.search(lead) and (not verbs or _THAT_SAYS.search(lead))
        if verbs[-1:] == ["own"] or is_drafted:
            return "own"
        after = re.split(r"(?<=\w)[.!?](?!\w)|\n", self._text[quote.end : quote.end + _REACH])[0]
        is_named = any(name in lead or name in after[: len(name) + 12] for name in self._names)
        is_credited = cues or is_named or quote.is_signed or _CREDIT_AFTER.match(after)
        return "source" if is_credited else ""

    def _lead_in(self, quote: Quotation) -> str:
        """The sentence so far or, for a block or an item, the last one of the line above."""
        *above, line = self._text[max(quote.start - _REACH, 0) : quote.start].split("\n")
        if not re.search(r"[^\W\d]", line):
            lines = (
                each for each in reversed(above) if not re.match(r"\s*(?:>|[-*] |\d+\. |$)", each)
            )
            line = next(lines, "")
        return re.split(r"[.!?][\"”]?\s+(?=\S)|[。！？](?=.)", line)[-1]
