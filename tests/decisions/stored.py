"""Stored discussions in which the council has answered, for tests that need no run."""

from tests.discussions.exports import samples

OPTIONS = ["Raise", "Hold", "Cut"]
SEATS = {"The Strategist": ("Raise", 70), "The Critic": ("Hold", 60)}


def answering(option, confidence):
    return {"answer": {"option": option, "confidence": confidence}}


def advised(owner, seats=SEATS, advice=("Raise", 80), options=OPTIONS, **fields):
    discussion = samples.stored(
        owner, tuple(seats), **{"topic": "What of prices?", "mode": "decide", **fields}
    )
    discussion.stored_options["options"] = options
    discussion.save()
    for number, answer in enumerate(seats.values(), 1):
        samples.say(discussion, number, "So I think.", data=answering(*answer))
    samples.say(discussion, len(seats) + 1, "It pays.", "conclusion", 1000, data=answering(*advice))
    return discussion
