"""The secretary's tasks: the title, a debate's round summaries and the final summary."""

from dataclasses import replace

from discussions.formats.values import Agenda, Checked, Role, Task, Transcript

LONGEST_TITLE = 100

PROMPT = (
    "You are the secretary of a council. You report what the councilors said, accurately and "
    "without flattery. You never invent agreement, and you never smooth over dissent."
)
AS_INSTRUCTED = "Write the conclusion of this discussion, in the form that your instructions ask."


def _read_title(text: str) -> Checked:
    line = text.strip().splitlines()[0].strip("#*_ ").removeprefix("Title:")
    return Checked(line.strip("*_\"'“”«». ")[:LONGEST_TITLE])


TITLE = Task(
    instruction=(
        "Write a title of at most eight words for a discussion of this question, in the "
        "question's language. Do not answer the question. Reply with the title alone."
    ),
    brief="Write a title of at most six words for this question. Reply with the title alone.",
    tokens=60,
    brief_tokens=16,
    check=_read_title,
    is_routine=True,
)
SUMMARY = Task(
    instruction=(
        "Write the final summary for someone who must now decide. Use four sections under `###` "
        "headings. Synthesis: the answer that the discussion best supports, what to do first, and "
        "what would change it. Positions: one bullet for each councilor who spoke, with where they "
        "ended. Where they converge. Where they diverge: each open disagreement and who holds "
        "which side. Where they dispute a fact that sources before you settle, say what those "
        "show, and cite them. Otherwise use only what was said. Write the headings in the "
        "question's language too."
    ),
    brief=(
        "Summarise this discussion in one paragraph: what each speaker thinks, what they agree on, "
        "what they disagree on, and what should be done."
    ),
    brief_tokens=220,
    may_search=False,
)


def summary(agenda: Agenda, transcript: Transcript) -> Task:
    clerk = agenda.in_role(Role.SECRETARY)
    if clerk and clerk.has_own_prompt:
        return replace(SUMMARY, instruction=AS_INSTRUCTED, brief=AS_INSTRUCTED)
    return SUMMARY


def round_summary(number: int) -> Task:
    moved = "who moved since the round before, and why" if number > 1 else "what is still open"
    return Task(
        instruction=(
            f"Sum up round {number} in three short bullets: where the councilors agree, where they "
            f"disagree, and {moved}. Use their names. Stay under 120 words."
        ),
        brief=f"In two sentences, say what the speakers agree and disagree on in round {number}.",
        tokens=400,
        brief_tokens=80,
        is_routine=True,
    )
