"""What an agent is told of a discussion. All of it is bounded, to spare the agent's context."""

from django.contrib.auth.models import User
from django.utils.text import Truncator
from pydantic import BaseModel, Field

from audit.log import record_export
from councillib.errors import CouncilError
from councilsite import conclusions
from discussions import access, history
from discussions.exports.markdown import as_markdown
from discussions.models import Status
from discussions.models.discussion import ACTIVE
from discussions.transcript import phrases, result
from discussions.transcript.document import Document, document

PAGE_CHARACTERS = 20_000
TOPIC_CHARACTERS = 300


class Outcome(BaseModel):
    id: str
    status: Status
    title: str
    mode: str
    council: list[str] = Field(description="Who sat, and on which model.")
    caveats: list[str] = Field(description="What to know before trusting the conclusion.")
    conclusion: str = Field(description="Markdown. Empty until there is one.")
    transcript: str | None = Field(description="The page that was asked for, as Markdown.")
    usage: str
    next: str = Field(description="What can be done from here.")


class History(BaseModel):
    discussions: list[history.Entry]


def outcome(user: User | None, ref: str, transcript_page: int | None = None) -> Outcome:
    whole = document(access.find(user, ref), user, images=False)
    transcript, advice = None, _advice(whole)
    if transcript_page:
        transcript, advice = _page(as_markdown(whole), transcript_page)
        if transcript_page > 1:
            transcript = result.marked(whole, transcript)
        record_export(user, f"discussion {whole['id']}", "Transcript")
    return Outcome(
        id=whole["id"],
        status=Status(whole["status"]),
        title=phrases.heading(whole),
        mode=whole["mode"],
        council=[f"{seat['name']} ({phrases.voice(seat)})" for seat in whole["councilors"]],
        caveats=conclusions.caveats(whole),
        conclusion="" if transcript_page else _conclusion(whole),
        transcript=transcript,
        usage=phrases.total_phrase(whole),
        next=advice,
    )


def listing(user: User | None, words: str, limit: int) -> History:
    entries = history.page(history.find(user, words, whose="mine"), words, limit).entries(user)
    for entry in entries:
        entry["topic"] = Truncator(entry["topic"]).chars(TOPIC_CHARACTERS)
    return History(discussions=entries)


def _conclusion(whole: Document) -> str:
    if whole["status"] in ACTIVE:
        return ""
    text = conclusions.markdown(whole, result.answer(whole))
    if len(text) > PAGE_CHARACTERS:
        return f"{text[:PAGE_CHARACTERS]}\n\n[Cut short here. The transcript has all of it.]"
    return text


def _advice(whole: Document) -> str:
    if whole["status"] in ACTIVE:
        return "It is still running. Call read_discussion with this id to wait for the conclusion."
    if whole["status"] == Status.COMPLETE:
        return "follow_up asks more. read_discussion with transcript_page=1 shows who said what."
    return "resume_discussion keeps what was said, and runs only what is missing or failed."


def _page(text: str, number: int) -> tuple[str, str]:
    """Returns the page, and where it stands among the others."""
    pages = -(-len(text) // PAGE_CHARACTERS)
    if number > pages:
        raise CouncilError(f"The transcript has {phrases.counted(pages, 'page')}, not {number}.")
    onward = f"Ask for transcript_page={number + 1} to read on." if number < pages else "The end."
    page = text[(number - 1) * PAGE_CHARACTERS : number * PAGE_CHARACTERS]
    return page, f"Page {number} of {pages}. {onward}"
