"""The tools' arguments, described for the agent that has to fill them in."""

from typing import Annotated, Literal

from pydantic import Field

from discussions.start.options import DEFAULT_ROUNDS, MAX_ROUNDS

# Many clients give up on a call after a minute.
USUAL_WAIT, LONGEST_WAIT = 45, 3600

Id = Annotated[str, Field(description="A discussion's id, or `last` for the user's latest.")]
Topic = Annotated[
    str,
    Field(description="The question, with the goal, options and constraints. Links are fetched."),
]
ModeName = Annotated[
    Literal["freeform", "debate", "verdict", "review"] | None,
    Field(
        description="verdict: four fixed roles check the evidence and rule, with a confidence "
        "level; best for code and technical choices. debate: blind openings, then rebuttals; best "
        "for a contested decision. review: blind answers, ranked by peers; best when one answer "
        "is right. freeform: a conversation, for exploring. Left out: the user's default."
    ),
]
Rounds = Annotated[
    int | None,
    Field(ge=1, le=MAX_ROUNDS, description=f"For freeform and debate. Usually {DEFAULT_ROUNDS}."),
]
Councilors = Annotated[
    tuple[str, ...],
    Field(description="Ids from list_councilors. Left out: the default panel. Not for verdict."),
]
Roles = Annotated[
    dict[str, str] | None,
    Field(description="Verdict only: captain, scholar, logician or contrarian → a councilor's id."),
]
Attach = Annotated[
    tuple[str, ...],
    Field(
        description="Absolute paths of files or folders (code, documents, images), which are sent "
        "to the councilors' providers. A folder's git-ignored and credential files are left out."
    ),
]
WebSearch = Annotated[bool, Field(description="Verdict only: the Scholar may search the web.")]
AlwaysDebate = Annotated[
    bool, Field(description="Verdict only: debate even if the Captain finds the question simple.")
]
Backend = Annotated[str, Field(description="Run every seat on this backend, and not on its own.")]
Model = Annotated[str, Field(description="Run every seat on this model.")]
CostCap = Annotated[float | None, Field(description="Stop before spending more dollars than this.")]
AllowUnreadLinks = Annotated[bool, Field(description="Start even if a link cannot be read.")]
Wait = Annotated[
    float,
    Field(
        ge=0,
        le=LONGEST_WAIT,
        description="How long to wait for the end. Keep it under your time limit for a tool call.",
    ),
]
TranscriptPage = Annotated[
    int | None, Field(ge=1, description="Return this page of the full record, starting from 1.")
]
