"""A frame, blind openings, rebuttals while they are worth it, and the chair's recommendation."""

from dataclasses import replace
from random import Random
from string import ascii_uppercase

from discussions.formats import answers, change, finding_lines, frame, secretary
from discussions.formats.answers import Answer
from discussions.formats.frame import Frame
from discussions.formats.rounds import round_settled, shuffled, speech
from discussions.formats.values import Agenda, Format, Kind, Role, Speaker, Step, Task, Transcript

CHAIR = (
    "You are the chair of a council that helps someone decide. You check facts before you trust "
    "them, and you weigh arguments by their evidence, never by how many hold them or how sure "
    "they sound. You write plainly, for a busy reader."
)
OPENING = Task(
    instruction=(
        "Give your own answer; you will not see the others'. Work it out before you commit, and "
        "do any arithmetic step by step, with your tools if you have them. Give the reasons that "
        "decide it. Your argument will be passed on unnamed, so do not say who you are."
    ),
    brief="Answer the question and give your best reason, in two short sentences.",
    researches=True,
)
REBUTTAL = Task(
    instruction=(
        "The council does not agree. Check the other arguments, and your own, against the question "
        "and the evidence. Do not repeat your case or say who you are. Write two short "
        "paragraphs. First, exactly where an argument goes wrong, redoing any sum in dispute. "
        "Second, the one fact that would change your mind. Then answer again. Move if an argument "
        "shows that you were wrong, and never because others seem to agree."
    ),
    brief="Say which argument above is wrong and what would change your mind, in two sentences.",
    researches=True,
)
CHECK = (
    "You now decide. First settle each fact that is disputed or that the answer hangs on: check "
    "it against the question and the evidence, with your tools if you have them, and redo any "
    "arithmetic yourself. Leave open only what is a matter of judgement. You may overrule the "
    "majority if the evidence does."
)
SECTIONS = """\
Write at most 300 words, under these `###` headings, in the question's language:
{checked}Recommendation: the answer, in a sentence.
Why: the reasons that decide it.
What the council found: what all of them saw, and what only one did.
The best case against
What would change it
First step"""
CHECKED = "Facts checked: each disputed fact or sum, worked out in a line or two.\n"
# Left out when there are none, or a weak model makes some up.
CITE = "Rest it on what the sources say, and cite them. Cite only what you have seen."
RECOMMENDATION = Task(
    instruction="",
    brief="Say what is best and why, and then the best reason against it, in three sentences.",
    brief_tokens=160,
    researches=True,
)


def steps(agenda: Agenda, transcript: Transcript) -> list[Step] | None:
    framed = Frame.so_far(agenda, transcript)
    if preliminary := _preliminary(agenda, transcript, framed):
        return [preliminary]
    for number in range(1, agenda.rounds + 1):
        if not round_settled(number, agenda.councilors, transcript):
            order = enumerate(shuffled(agenda.councilors, agenda.seed, number), 1)
            return [_speech(number, *each, agenda, transcript, framed) for each in order]
        if not _is_worth_more(number, transcript, framed):
            break
    return None


def conclusion(agenda: Agenda, transcript: Transcript) -> Task:
    framed = Frame.so_far(agenda, transcript)
    rounds = range(1, agenda.rounds + 1)
    disputed = any(len(set(_held(n, transcript, framed).values())) > 1 for n in rounds)
    chair = agenda.in_role(Role.SECRETARY)
    if chair and chair.has_own_prompt:
        task = replace(RECOMMENDATION, brief=secretary.AS_INSTRUCTED)
        shape = secretary.AS_INSTRUCTED
    else:
        task, shape = RECOMMENDATION, SECTIONS.format(checked=CHECKED * disputed)
    task = replace(task, instruction=f"{CHECK}\n\n{shape}")
    return _within(agenda, framed, _reviewing(agenda, task, finding_lines.OF_THE_CHAIR))


def _preliminary(agenda: Agenda, transcript: Transcript, framed: Frame) -> Step | None:
    chair = agenda.in_role(Role.SECRETARY)
    if not chair or transcript.complete(Kind.SPEECH):
        return None
    # Our own question has no leaning to take out, and a frame would pass on a change's words.
    if agenda.topic == change.QUESTION and agenda.options.options and not agenda.candidates:
        return None
    if not transcript.settled(Kind.FRAME):
        sees = transcript.view([])
        return Step(Kind.FRAME, Kind.FRAME, 0, 1, chair, sees, frame.task(agenda), chair.seat)
    if framed.questions and agenda.options.ask_first and not transcript.settled(Kind.ANSWERS):
        return Step(Kind.ANSWERS, Kind.ANSWERS, 0, 2, chair, (), Task("", ""), chair.seat)
    return None


def _speech(
    number: int,
    position: int,
    speaker: Speaker,
    agenda: Agenda,
    transcript: Transcript,
    framed: Frame,
) -> Step:
    if number == 1:
        opening = _within(agenda, framed, _reviewing(agenda, OPENING, finding_lines.OF_A_SEAT))
        return speech(number, position, speaker, transcript.view([]), opening)
    latest = {turn.seat: turn.key for turn in transcript.speeches(*range(1, number))}
    own = [latest.pop(speaker.seat)] if speaker.seat in latest else []
    others = sorted(latest.values())
    Random(f"{agenda.seed}/rebuttal/{number}/{speaker.seat}").shuffle(others)
    aliases = {key: f"Argument {x}" for x, key in zip(ascii_uppercase, others, strict=False)}
    task = _within(agenda, framed, replace(REBUTTAL, aliases=aliases))
    return speech(number, position, speaker, (*own, *others, *transcript.view([])), task)


def _reviewing(agenda: Agenda, task: Task, request: str) -> Task:
    if agenda.change and agenda.change.is_subject:
        return finding_lines.with_findings(task, agenda.change, request)
    return task


def _within(agenda: Agenda, framed: Frame, task: Task) -> Task:
    """Returns the task with the frame before it and the closing line after it."""
    instruction = f"{framed.briefing}\n\n{task.instruction}\n{CITE * agenda.has_sources}".strip()
    brief = f"{framed.briefing}\n\n{task.brief}".strip()
    task = replace(task, instruction=instruction, brief=brief, withheld=framed.withheld)
    return answers.with_closing_line(task, framed.options)


def _is_worth_more(number: int, transcript: Transcript, framed: Frame) -> bool:
    """Says whether another round should follow this one, which is over."""
    turns = transcript.turns.values()
    if any(turn.kind == Kind.SPEECH and turn.round > number for turn in turns):
        return True
    if not transcript.speeches(number):
        return False
    # One at position 0 came before the round, which has therefore heard it.
    if any(t.kind == Kind.INTERJECTION and t.round == number and t.position for t in turns):
        return True
    held = _held(number, transcript, framed)
    return len(set(held.values())) > 1 and held != _held(number - 1, transcript, framed)


def _held(number: int, transcript: Transcript, framed: Frame) -> dict[int | None, str]:
    """Returns each seat's latest answer by the end of this round, in one spelling."""
    given = [
        (turn.seat, answer.option)
        for turn in transcript.speeches(*range(1, number + 1))
        if (answer := Answer.of(turn.data))
    ]
    spelt = answers.spellings([option for _, option in given], framed.options)
    return {seat: spelt[option] for seat, option in given}


FORMAT = Format(
    name="decide",
    label="Decide",
    blurb="To get an answer to act on. They answer blind, and a chair checks and recommends.",
    steps=steps,
    conclusion=conclusion,
    chair_prompt=CHAIR,
    round_names=("blind answers", "rebuttal"),
    conclusion_name="Recommendation",
    own_options=("options", "ask_first"),
    has_researcher=True,
    recommends=True,
    spreads_seats=True,
    picks_panel=True,
)
