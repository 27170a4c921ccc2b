"""Scripts for a decision."""

import re
from collections import Counter

LEANING = "I’m convinced that we should."
TOPIC = f"We have 400 customers. {LEANING} Should we raise prices?"
PANEL = ["strategist", "creative", "critic"]
FRAME = {
    "favoured": ["i'm convinced that we should"],
    "question": "What should happen to prices?",
    "options": ["Raise", "Do nothing"],
    "questions": [],
}
ASKING = FRAME | {
    "questions": [
        {"ask": "What is your <b>churn</b>?", "assume": "3% a year."},
        {"ask": "Do contracts fix the price?", "assume": "No."},
    ]
}
STAGES = {
    "frame": "Frame this question",
    "opening": "Give your own answer;",
    "rebuttal": "The council does not agree",
    "chair": "You now decide",
    "title": "Write a title",
}


def stage(call):
    return next((name for name, words in STAGES.items() if words in call.prompt), "other")


def council(frame=FRAME, seats=None, chair="It pays.\n\nAnswer: Raise (80%)"):
    """`seats` gives a councilor's answer in each round. Anyone else always answers "Raise"."""
    spoken = Counter()

    def script(call):
        if stage(call) == "frame":
            return frame
        if stage(call) == "chair":
            return chair(call) if callable(chair) else chair
        if stage(call) not in ("opening", "rebuttal"):
            return None
        name = "".join(re.findall(r"^You are the (\w+)", call.system, re.M)[:1])
        answers = (seats or {}).get(name, ["Raise"])
        option = answers[min(spoken[name], len(answers) - 1)]
        spoken[name] += 1
        return f"Reason {call.number}, as the {name} sees it.\n\nAnswer: {option} (70%)"

    return script
