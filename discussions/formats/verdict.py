"""The Captain's triage, blind analysis, one round of debate, and the Captain's verdict."""

from dataclasses import replace
from functools import partial

from councillib.structured import TEXT, read_object, record, text_in
from discussions.formats import answers, verdict_rules
from discussions.formats.rounds import all_at_once, round_settled, shuffled
from discussions.formats.values import (
    Agenda,
    Checked,
    Format,
    Kind,
    Said,
    Speaker,
    Step,
    Task,
    Transcript,
)

CAPTAIN, SCHOLAR, LOGICIAN, CONTRARIAN = "captain", "scholar", "logician", "contrarian"
TRIAGE_KEY = "triage"
NO_COUNCIL = "The Captain judged that this question needs no council, and answers it directly."
NO_EVIDENCE = "No evidence was consulted: the Scholar had no sources and made no search."


def _read_triage(text: str) -> Checked:
    answer = read_object(text)
    if not isinstance(answer.get("debate"), bool):
        miss = "The triage could not be read, so the council debates."
        return Checked("", {"debate": True}, (miss,))
    return Checked(text_in(answer.get("agenda")), {"debate": answer["debate"]})


TRIAGE = Task(
    instruction=(
        "Decide whether this question deserves a council. It does if there are trade-offs, real "
        "uncertainty, or sources to examine. It does not if it has one plain answer. Reply with "
        'JSON only: {"debate": true or false, "agenda": "…"}. If it does, the agenda names the two '
        "to four things that the council must settle, without answering them. If not, it says why."
    ),
    brief=(
        'Does this question need a debate? Reply with JSON: {"debate": true, "agenda": "one '
        'sentence"}.'
    ),
    tokens=600,
    schema=record(debate={"type": "boolean"}, agenda=TEXT),
    check=_read_triage,
    may_search=False,
    ask_again_on_miss=False,
)
CITE = (
    "Cite each finding as `path:line` or by its URL, and put in quotation marks only words that "
    "you copied exactly, for code checks every citation. Say so where you have no evidence."
)
ANALYSIS = {
    SCHOLAR: Task(
        instruction=(
            "You are the council's scholar. Gather the evidence that bears on the question, with "
            f"your tools if you have any, and weigh each option offered on its own. {CITE}"
        ),
        brief="State the facts that matter most for this question, in three sentences.",
    ),
    LOGICIAN: Task(
        instruction=(
            "You are the council's logician. Reason step by step from stated premises to one "
            "concrete solution. Give code where code applies."
        ),
        brief="Reason to one concrete solution, in three sentences.",
    ),
    CONTRARIAN: Task(
        instruction=(
            "You are the council's contrarian. Attack the assumptions in the question, find the "
            "edge cases in which the obvious answer fails, and offer an alternative."
        ),
        brief=(
            "Say why the obvious answer could be wrong and offer an alternative, in three "
            "sentences."
        ),
    ),
}
DEBATE = {
    SCHOLAR: Task(
        instruction=(
            "Check the others' claims against the evidence. Say which hold, which fail and which "
            f"cannot be checked. {CITE}"
        ),
        brief="Say which claim above is best supported and which is not, in three sentences.",
    ),
    LOGICIAN: Task(
        instruction=(
            "Meet each serious objection to your solution, or revise the solution. State it as it "
            "now stands."
        ),
        brief="Answer the main objection above and give your final solution, in three sentences.",
    ),
    CONTRARIAN: Task(
        instruction=(
            "Name what the others have still not addressed. Then, under the exact English heading "
            f"`{verdict_rules.DISAGREEMENT_HEADING}`, state at least one claim of theirs that you "
            "reject, and why."
        ),
        brief=(
            f'Start with the line "{verdict_rules.DISAGREEMENT_HEADING}". Below it, say in two '
            "sentences which claim above is wrong and why."
        ),
        check=verdict_rules.check_disagreement,
    ),
}
VERDICT = Task(
    instruction=(
        "Give the council's verdict. Rest it on what was argued, keep the citations that support "
        "it exactly as given, and report the dissent fairly. Use exactly this shape, with the "
        "headings and one confidence value in English, and nothing before it:\n\n"
        f"{verdict_rules.SHAPE}"
    ),
    brief=f"Fill in this form, with one sentence under each heading:\n\n{verdict_rules.SHAPE}",
    brief_tokens=260,
    check=verdict_rules.check_verdict,
    may_search=False,
)
DIRECT_ANSWER = Task(
    instruction="This question needs no council. Answer it directly and briefly.",
    brief="Answer the question in three sentences.",
    may_search=False,
    preface=(NO_COUNCIL,),
)


def steps(agenda: Agenda, transcript: Transcript) -> list[Step] | None:
    captain = agenda.in_role(CAPTAIN)
    # A direct answer would pass over the tools that the person chose.
    debates = agenda.options.always_debate or agenda.options.tools
    if captain and not debates and not transcript.settled(TRIAGE_KEY):
        sees = transcript.view([])
        return [Step(TRIAGE_KEY, Kind.TRIAGE, 0, 1, captain, sees, TRIAGE, captain.seat)]
    if _answered_directly(transcript):
        return None
    debaters = tuple(s for s in agenda.councilors if s.role != CAPTAIN)
    if not round_settled(1, debaters, transcript):
        sees = transcript.view(_captains_agenda(transcript))
        return all_at_once(
            1, shuffled(debaters, agenda.seed, 1), sees, partial(_task, ANALYSIS, agenda)
        )
    if transcript.speeches(1) and not round_settled(2, debaters, transcript):
        sees = transcript.view(_captains_agenda(transcript) + transcript.speeches(1))
        return all_at_once(
            2, shuffled(debaters, agenda.seed, 2), sees, partial(_task, DEBATE, agenda)
        )
    return None


def conclusion(agenda: Agenda, transcript: Transcript) -> Task | None:
    if _answered_directly(transcript):
        return _choosing(DIRECT_ANSWER, agenda)
    speeches = transcript.complete(Kind.SPEECH)
    if not speeches:
        return None
    had_evidence = agenda.has_sources or any(turn.used_tools for turn in speeches)
    return _choosing(VERDICT if had_evidence else replace(VERDICT, preface=(NO_EVIDENCE,)), agenda)


def _task(tasks: dict[str, Task], agenda: Agenda, speaker: Speaker) -> Task:
    is_scholar = speaker.role == SCHOLAR
    task = replace(tasks[speaker.role], researches=is_scholar, may_search=is_scholar)
    return _choosing(task, agenda)


def _choosing(task: Task, agenda: Agenda) -> Task:
    options = agenda.options.options
    return answers.with_closing_line(task, options) if options else task


def _captains_agenda(transcript: Transcript) -> list[Said]:
    return [turn for turn in transcript.complete(Kind.TRIAGE) if turn.text]


def _answered_directly(transcript: Transcript) -> bool:
    return any(not turn.data["debate"] for turn in transcript.complete(Kind.TRIAGE))


FORMAT = Format(
    name="verdict",
    label="Verdict",
    blurb="To check evidence. Four fixed roles read your sources and give one verdict.",
    steps=steps,
    conclusion=conclusion,
    roles=(CAPTAIN, SCHOLAR, LOGICIAN, CONTRARIAN),
    chair=CAPTAIN,
    rounds=2,
    round_names=("independent analysis", "debate"),
    conclusion_name="Verdict",
    own_options=("always_debate", "options"),
    has_researcher=True,
    checks_conclusion=True,
)
