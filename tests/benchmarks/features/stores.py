"""Features whose cost may depend on all that the home holds."""

from tests.benchmarks.features.bench import ADMIN, ONE_TURN, as_flags
from tests.benchmarks.stock import OCCASIONAL

DISCUSSIONS = 1_000


def decisions(bench, scale):
    """1,000 decisions"""
    bench.fill("history", DISCUSSIONS * scale)
    ids = bench.fill("undecided", 4)
    decided = {"option": "Raise", "reason": bench.inputs.prose(3)}
    happened = {"outcome": bench.inputs.prose(3), "right_option": "Hold"}
    bench.command("Search", "decisions", "--search", OCCASIONAL)
    bench.page("Search", f"/decisions/?q={OCCASIONAL}")
    bench.page("Search", f"/admin/decisions/decision/?q={OCCASIONAL}")
    bench.api("Search", f"decisions?q={OCCASIONAL}")
    bench.mcp("Search", "list_decisions", search=OCCASIONAL)
    bench.command("Record", "decisions", ids[0], *as_flags(decided))
    bench.page("Record", f"/d/{ids[1]}/decision/", decided | {"version": 0})
    bench.api("Record", f"discussions/{ids[2]}/decision", decided, "PUT")
    bench.mcp("Record", "record_decision", id=ids[3], **decided)
    bench.command("Outcome", "decisions", ids[0], "--outcome", "Fell", "--right-option", "Hold")
    bench.page("Outcome", f"/d/{ids[1]}/outcome/", happened | {"version": 1})
    bench.api("Outcome", f"discussions/{ids[2]}/outcome", happened)
    bench.mcp("Outcome", "record_outcome", id=ids[3], **happened)
    bench.page("Track record", "/decisions/track-record/")


def usage(bench, scale):
    """8,000 charges and 1,000 notifications"""
    bench.fill("history", DISCUSSIONS * scale)
    bench.page("Usage", "/settings/usage/")
    bench.page("Inbox", "/inbox/")
    newest = bench.api("Inbox", "notifications").json()["items"][0]["id"]
    bench.api("Mark all as read", "notifications/read", {"through": newest})


def threads(bench, scale):
    """5 follow-ups and a source of 100 kB, among 1,000 discussions"""
    bench.fill("history", DISCUSSIONS * scale)
    inputs = bench.inputs
    files = [("files", ("notes.md", "\n".join(inputs.lines(1_000))))]
    ids = [bench.discuss(None, ONE_TURN | {"topic": inputs.prose(2)}, files=files)]
    for _ in range(5 * scale):
        ids.append(bench.discuss(None, {"topic": inputs.prose(2)}, ids[-1]))
    last, question = ids[-1], {"topic": inputs.prose(2)}
    bench.command("Follow up", "discuss", question["topic"], "--continue", last)
    bench.discuss_on_page("Follow up", f"/d/{last}/follow-up/", question | ONE_TURN)
    bench.discuss_on_page("Follow up", f"{ADMIN}{last}/follow-up/", question)
    bench.discuss("Follow up", question, last)
    bench.mcp("Follow up", "follow_up", id=last, **question)
    bench.discuss("Quick question", question | {"ask": "critic"}, last)
    bench.page("Read the last", f"/d/{last}/")
    bench.page("Read the last", f"{ADMIN}{last}/change/")
    bench.api("Read the last", f"discussions/{last}")
    bench.page("Who saw what", f"/d/{ids[0]}/recipients/")
    bench.command("Delete one", "history", ids[4], "--delete", "--yes")
    bench.page("Delete one", f"/d/{ids[3]}/delete/", {})
    bench.page("Delete one", f"{ADMIN}{ids[2]}/delete/", {"post": "yes"})
    bench.api("Delete one", f"discussions/{ids[0]}", method="DELETE")


GROUPS = (decisions, usage, threads)
