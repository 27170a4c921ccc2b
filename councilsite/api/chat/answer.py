"""What a discussion that has ended gives a chat client."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Sum

from billing.models import Charge
from councilsite import conclusions
from councilsite.api.chat.errors import NO_CONCLUSION
from councilsite.callers import holder_of
from councilsite.errors import RefusedError
from discussions import access
from discussions.exports.inert import inert, literal
from discussions.formats import answers
from discussions.models import Status
from discussions.transcript import result
from discussions.transcript.document import Document, document


@dataclass(frozen=True)
class Answer:
    content: str
    usage: dict[str, Any]


def answer(token: str, discussion_id: str) -> Answer:
    """Raises if there is no conclusion, since a harness would score any text in its place."""
    user = holder_of(token)
    whole = document(access.find(user, discussion_id), user, images=False)
    if whole["status"] not in (Status.COMPLETE, Status.PARTIAL) or not result.answer(whole):
        status = Status.STOPPED if whole["status"] == Status.STOPPED else Status.FAILED
        detail = [f"Discussion {discussion_id} has no conclusion.", *conclusions.caveats(whole)]
        raise RefusedError(NO_CONCLUSION, f"discussion_{status}", " ".join(detail))
    return Answer(_content(whole), _usage(whole))


def _content(whole: Document) -> str:
    """Puts the caveats first and any `Answer:` line last, with nothing after the option."""
    words, option = _parted(whole)
    caveats = "\n>\n".join(f"> {literal(each)}" for each in conclusions.caveats(whole))
    line = inert(f"Answer: {option}") if option else ""
    return "\n\n".join(filter(None, [caveats, conclusions.markdown(whole, inert(words)), line]))


def _parted(whole: Document) -> tuple[str, str | None]:
    """Parts the chair's words from the option in its closing line."""
    words = result.answer(whole)
    if advice := whole["recommendation"]:
        return answers.without_line(words) if advice["option"] else words, advice["option"]
    # The mode asks for no such line, but the question may have.
    stated = whole["summary"] and answers.read(words.rstrip().rpartition("\n")[2])
    return (answers.without_line(words), stated.option) if stated else (words, None)


def _usage(whole: Document) -> dict[str, Any]:
    calls = Charge.objects.filter(discussion_id=whole["id"], state=Charge.State.SETTLED)
    tokens = calls.aggregate(
        prompt_tokens=Sum("input_tokens", default=0),
        completion_tokens=Sum("output_tokens", default=0),
    )
    usage: dict[str, Any] = {
        **tokens,
        "total_tokens": sum(tokens.values()),
        "prompt_tokens_details": {"cached_tokens": whole["totalTokenUsage"].get("cacheRead", 0)},
    }
    if not calls.filter(cost=None).exists():
        usage["cost"] = float(calls.aggregate(total=Sum("cost", default=0))["total"])
    return usage
