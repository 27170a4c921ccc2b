"""200 discussions, while a fifth of all calls fail and the server is killed 10 times.

Every fifth belongs to a member whose cap and budget are tight enough to stop some. In two of five,
seats call tools. Each has a poll and comments, whose mail and webhooks sometimes fail too.
`python -m tests.benchmarks.drill 40 4` runs it with that many discussions and kills.
"""

import asyncio
import random
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

from councillib.providers.contract import Usage
from councillib.providers.pricing import price
from tests.benchmarks.drill_deliveries import Receivers
from tests.benchmarks.drill_team import PEOPLE, Team
from tests.benchmarks.drill_tools import FILES, Tools, looking_up, question_of
from tests.benchmarks.harness import call_behind, obedient, provider, report, stored
from tests.benchmarks.visitor import command, panel, serving, visiting
from tests.loopback.script import tokens

SEED = 1
DISCUSSIONS, KILLS, FAILING = 200, 10, 0.2
SEATS, ROUNDS, CALL = 3, 2, 0.5
BACKENDS = ("anthropic", "openai", "google")
MODES = ("debate", "freeform", "review", "debate")
ENDED = ("complete", "partial", "failed")
CAP, BUDGET_EACH, UNKNOWN_PRICE = Decimal("0.50"), Decimal("0.25"), Decimal(10)
LIMITS = """
from django.contrib.auth.models import User
from billing.models import Allowance
Allowance.objects.create(
    user=User.objects.get(username="member"), discussion_cap="{}", monthly_budget="{}"
)
"""
CHARGES = """
SELECT topic, username, sum(counted) AS dollars, sum(state != 'free') AS attempts,
    sum(c.input_tokens) AS input, sum(c.output_tokens) AS output,
    sum(purpose = 'tool' AND sent LIKE '%words%') AS fetches
FROM billing_charge c JOIN discussions_discussion d ON discussion_id = d.id
JOIN auth_user u ON d.owner_id = u.id GROUP BY d.id
"""
MEASURES = {
    "attempts": "attempts",
    "input": "input tokens",
    "output": "output tokens",
    "dollars": "dollars",
    "fetches": "MCP calls",
}
# SQLite adds decimals as floats.
ROUNDING = 1e-7
# The body ends early, the socket closes, or an error comes in the middle.
STREAM_FAULTS = ("cut_after", "drop_after", "error_after")
# An answer that ended this shortly before a kill may not have reached the database.
SECONDS_TO_STORE = 2
PATIENCE_SECONDS = 180
UNDELIVERED = "SELECT id FROM decisions_delivery"
TURNS = """
SELECT t.*, topic FROM discussions_turn t JOIN discussions_discussion d ON discussion_id = d.id
"""


def unreliable(dice, faults):
    def script(call):
        answer = looking_up(call) or obedient(CALL)(call)
        if dice.random() >= FAILING:
            return answer
        after = dice.randrange(len(answer.deltas(call)) or 1)
        name, fault = dice.choice(
            [
                ("429", {"refuse": "rate_limited"}),
                ("5xx", {"refuse": "server"}),
                ("cut", {dice.choice(STREAM_FAULTS): after}),
                ("stall", {"stall_after": after}),
            ]
        )
        faults[name] += 1
        return replace(answer, **fault)

    return script


async def start(site, team, numbers):
    for number in numbers:
        owner = "member" if number % 5 == 0 else "owner"
        site.cookie = site.cookies[owner]
        councilors = panel(BACKENDS[number % len(BACKENDS)], SEATS)
        tools = {"files": FILES, "tools": "web"} if number % 5 in (1, 3) else {}
        async with visiting(site) as visitor:
            topic, mode = f"Question {number}?", MODES[number % 4]
            team.join(await visitor.start(topic, mode, ROUNDS, councilors, **tools), owner)


def finished_turns(site):
    rows = stored(site.home, f"{TURNS} WHERE t.status = 'complete'")
    return {(row["id"], row["text"], row["finished_at"]) for row in rows}


def unended(site):
    query = f"""
        SELECT id FROM discussions_discussion WHERE status NOT IN {ENDED}
        AND NOT (stop_reason LIKE '% cap of %' OR stop_reason LIKE '%monthly budget%')
    """
    return [row["id"] for row in stored(site.home, query)]


def await_moment(loopback, dice, started, *, after_tools):
    """Waits for some number of calls, or until a seat is speaking from its tools' results."""
    calls, before = loopback.calls, len(loopback.calls)
    if after_tools:
        loopback.wait_for(
            lambda: any(call.tool_results and not call.ended for call in calls[before:]),
            PATIENCE_SECONDS,
        )
    else:
        goal = before + dice.randrange(started // 2, 3 * started)
        loopback.wait_for(lambda: len(calls) >= goal, PATIENCE_SECONDS)
        time.sleep(dice.uniform(0, 2 * CALL))


def ordeal(site, loopback, team, tools, batches):
    """When each server died, and the turns that were ever seen to be finished."""
    deaths, finished, dice = [], set(), random.Random(SEED)
    for batch in batches:
        asyncio.run(start(site, team, batch))
        await_moment(loopback, dice, len(batch), after_tools=len(deaths) % 2 == 1)
        finished |= finished_turns(site)
        site.kill()
        deaths.append(time.time())
        finished |= finished_turns(site)
        tools.note_kill(site)
        site.start()
    team.finish()
    deadline = time.time() + PATIENCE_SECONDS
    while (unended(site) or stored(site.home, UNDELIVERED)) and time.time() < deadline:
        time.sleep(0.5)
    return deaths, finished


def is_whole(call):
    return call.bill.output > 0 and bool(call.answer)


def source_of(turn, calls):
    """The call that a complete turn came from. A position map has no words that say which."""
    if turn["kind"] != "position_map":
        return call_behind(turn["text"] + turn["data"], calls)
    maps = (call for call in reversed(calls) if "stances" in str(call.schema))
    return next((call for call in maps if turn["topic"] in call.prompt), None)


def is_stored_whole(turn, call):
    if call is None or not is_whole(call) or turn["topic"] not in call.prompt:
        return False
    return bool(call.schema) or turn["kind"] == "title" or turn["text"].endswith(call.answer)


def incomplete(site):
    """Discussions whose status does not match their turns."""
    turns = defaultdict(list)
    for turn in stored(site.home, TURNS):
        turns[turn["discussion_id"]].append(turn)
    for row in stored(site.home, "SELECT * FROM discussions_discussion WHERE status != 'stopped'"):
        found = Counter((turn["kind"], turn["status"]) for turn in turns[row["id"]])
        settled = all(status in ("complete", "failed") for _, status in found)
        spoken, failed = found["speech", "complete"], found["speech", "failed"]
        whole = not failed and found["conclusion", "complete"] == 1
        seated = spoken + failed == SEATS * row["rounds"] or row["status"] == "failed"
        if not (settled and seated and (whole or row["status"] != "complete")):
            yield row["id"]


def breaches(site, calls, deaths, finished):
    """For each invariant, whatever breaks it."""
    turns = stored(site.home, f"{TURNS} WHERE t.status = 'complete'")
    sources = [(turn, source_of(turn, calls)) for turn in turns]
    kept = Counter(call.number for _, call in sources if call)
    latest = {(call.system, call.prompt): call for call in calls}
    unkept = [call for call in calls if is_whole(call) and call.number not in kept]
    report("Whole answers that a kill caught on their way to the database", len(unkept), "")
    waits = (min((d - c.ended for d in deaths if d > c.ended - CALL), default=0) for c in unkept)
    report("  the longest that one had waited", float(max(waits, default=0)))
    return {
        "Discussions that did not end in a stated status": unended(site),
        "Discussions whose turns do not match their status": list(incomplete(site)),
        "Finished turns lost or changed": [turn[0] for turn in finished - finished_turns(site)],
        "Whole answers lost with no kill to explain it": [
            call.number
            for call in unkept
            if not any(-CALL < death - call.ended < SECONDS_TO_STORE for death in deaths)
        ],
        "Answers stored twice": [number for number, times in kept.items() if times > 1],
        "Finished turns asked for again": [
            turn["id"]
            for turn, call in sources
            if call and latest[call.system, call.prompt] is not call
        ],
        "Cut turns stored as whole": [
            turn["id"] for turn, call in sources if not is_stored_whole(turn, call)
        ],
    }


def billed(loopback, tools):
    """For each measure and question, the count of the provider or the MCP server."""
    counts = defaultdict(Counter)
    for call in loopback.calls:
        topic = question_of(call)
        counts["attempts"][topic] += 1
        if call.bill.input:
            usage = Usage(**vars(call.bill) | {"output": call.bill.output or tokens(call.answer)})
            cost = price(loopback.endpoint(call.protocol), call.model, usage)
            if cost is None:
                cost = (usage.input + usage.output) * UNKNOWN_PRICE / 1_000_000
            counts["dollars"][topic] += float(cost)
            counts["input"][topic] += usage.input
            counts["output"][topic] += usage.output
    counts["fetches"].update(topic[: topic.index("?") + 1] for topic, _ in tools.fetches)
    return counts


def money_breaches(site, counts, budget):
    rows, broken = stored(site.home, CHARGES), {}
    for measure, name in MEASURES.items():
        ledger, theirs = Counter({row["topic"]: row[measure] for row in rows}), counts[measure]
        report(f"{name[0].upper()}{name[1:]}, as the other side counted", theirs.total(), "")
        report("  in the ledger", ledger.total(), "")
        broken[f"Discussions with too few {name} in the ledger"] = [
            (topic, ledger[topic], count)
            for topic, count in theirs.items()
            if ledger[topic] < count - ROUNDING
        ]
    members = {row["topic"]: row["dollars"] for row in rows if row["username"] == "member"}
    report(f"Dollars against the member's budget of ${budget}", sum(members.values()), "")
    return broken | {
        "Caps passed": [topic for topic, sum_ in members.items() if sum_ - ROUNDING > CAP],
        "Budgets passed": ["member"] if sum(members.values()) - ROUNDING > budget else [],
    }


def run(folder, discussions=DISCUSSIONS, kills=KILLS):
    faults, began = Counter(), time.time()
    budget = BUDGET_EACH * (discussions // 5)
    batches = [
        range(n * discussions // kills, (n + 1) * discussions // kills) for n in range(kills)
    ]
    with provider(CALL) as loopback, closing(Tools(folder)) as tools, Receivers(SEED) as receivers:
        loopback.script = unreliable(random.Random(SEED), faults)
        variables = loopback.environment(*BACKENDS) | receivers.environment
        variables |= {"COUNCIL_IDLE_TIMEOUT": "3", "COUNCIL_RETRY_WAIT": "0.1"}
        with serving(folder, variables, *BACKENDS) as site:
            site.cookies = site.sessions("owner", "member", *PEOPLE)
            site.shell(LIMITS.format(CAP, budget))
            command(site, "tools", "add", "web", "--url", tools.url)
            command(site, "tools", "enable", "web", "facts")
            with closing(Team(site, receivers.hook_url)) as team:
                deaths, finished = ordeal(site, loopback, team, tools, batches)
    calls = loopback.calls
    report("The drill took", time.time() - began)
    kinds = ", ".join(f"{name} {count}" for name, count in sorted(faults.items()))
    report(f"Calls, with these failing: {kinds}", len(calls), "")
    statuses = stored(site.home, "SELECT status, count(*) FROM discussions_discussion GROUP BY 1")
    for status, count in statuses:
        report(f"Discussions that are {status}", count, "")
    broken = breaches(site, calls, deaths, finished) | tools.breaches(site, calls)
    broken |= team.breaches() | receivers.breaches(site, team.owed())
    broken |= money_breaches(site, billed(loopback, tools), budget)
    blamed = "SELECT id FROM discussions_discussion WHERE stop_reason LIKE 'The server died%'"
    broken["Discussions failed for the kills"] = [row["id"] for row in stored(site.home, blamed)]
    broken["Discussions lost"] = range(discussions - sum(count for _, count in statuses))
    for invariant, cases in broken.items():
        report(invariant, len(cases), "", most=0)
    if any(broken.values()):
        sys.exit(
            f"The drill failed: { {name: cases[:5] for name, cases in broken.items() if cases} }"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="council-bench-") as temporary:
        run(Path(temporary), *map(int, sys.argv[1:]))
