"""200 discussions, while a fifth of all calls fail and the server is killed 10 times.

Every fifth belongs to a member whose cap and budget are tight enough to stop some.
"""

import asyncio
import random
import re
import sys
import time
from collections import Counter, defaultdict
from dataclasses import replace
from decimal import Decimal

from councillib.providers.contract import Usage
from councillib.providers.pricing import price
from tests.benchmarks.harness import call_behind, obedient, provider, report, stored
from tests.benchmarks.visitor import panel, serving, visiting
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
SELECT topic, username, sum(counted) AS dollars
FROM billing_charge c JOIN discussions_discussion d ON discussion_id = d.id
JOIN auth_user u ON d.owner_id = u.id GROUP BY d.id
"""
# SQLite adds decimals as floats.
ROUNDING = 1e-7
# The body ends early, the socket closes, or an error comes in the middle.
STREAM_FAULTS = ("cut_after", "drop_after", "error_after")
# An answer that ended this shortly before a kill may not have reached the database.
SECONDS_TO_STORE = 2
PATIENCE_SECONDS = 180
TURNS = """
SELECT t.*, topic FROM discussions_turn t JOIN discussions_discussion d ON discussion_id = d.id
"""


def unreliable(dice, faults):
    def script(call):
        answer = obedient(CALL)(call)
        if dice.random() >= FAILING:
            return answer
        after = dice.randrange(len(answer.deltas(call)))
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


async def start(site, numbers):
    for number in numbers:
        site.cookie = site.cookies["member" if number % 5 == 0 else "owner"]
        async with visiting(site) as visitor:
            councilors = panel(BACKENDS[number % len(BACKENDS)], SEATS)
            await visitor.start(f"Question {number}?", MODES[number % 4], ROUNDS, councilors)


def finished_turns(site):
    rows = stored(site.home, f"{TURNS} WHERE t.status = 'complete'")
    return {(row["id"], row["text"], row["finished_at"]) for row in rows}


def unended(site):
    query = f"""
        SELECT id FROM discussions_discussion WHERE status NOT IN {ENDED}
        AND NOT (stop_reason LIKE '% cap of %' OR stop_reason LIKE '%monthly budget%')
    """
    return [row["id"] for row in stored(site.home, query)]


def ordeal(site, loopback, dice):
    """When each server died, and the turns that were ever seen to be finished."""
    deaths, finished, batch = [], set(), DISCUSSIONS // KILLS
    for first in range(0, DISCUSSIONS, batch):
        asyncio.run(start(site, range(first, first + batch)))
        goal = len(loopback.calls) + dice.randrange(10, 3 * batch)
        loopback.wait_for(lambda goal=goal: len(loopback.calls) >= goal, PATIENCE_SECONDS)
        time.sleep(dice.uniform(0, 2 * CALL))
        finished |= finished_turns(site)
        site.kill()
        deaths.append(time.time())
        finished |= finished_turns(site)
        site.start()
    deadline = time.time() + PATIENCE_SECONDS
    while unended(site) and time.time() < deadline:
        time.sleep(0.5)
    return deaths, finished


def is_whole(call):
    return call.bill.output > 0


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


def billed(loopback):
    """Dollars for each question, by the provider's own count of the tokens in and out."""
    dollars = Counter()
    for call in loopback.calls:
        if call.bill.input:
            usage = Usage(**vars(call.bill) | {"output": call.bill.output or tokens(call.answer)})
            cost = price(loopback.endpoint(call.protocol), call.model, usage)
            if cost is None:
                cost = (usage.input + usage.output) * UNKNOWN_PRICE / 1_000_000
            dollars[re.search(r"Question \d+\?", call.system + call.prompt)[0]] += float(cost)
    return dollars


def money_breaches(site, loopback, budget):
    rows, bills = stored(site.home, CHARGES), billed(loopback)
    ledger = {row["topic"]: row["dollars"] for row in rows}
    members = {row["topic"]: row["dollars"] for row in rows if row["username"] == "member"}
    report("The provider billed", sum(bills.values()), "$")
    report("The ledger holds", sum(ledger.values()), "$")
    report(f"  of which against the member's budget of ${budget}", sum(members.values()), "$")
    return {
        "Discussions charged less than the provider billed": [
            topic for topic, bill in bills.items() if ledger.get(topic, 0) < bill - ROUNDING
        ],
        "Caps passed": [topic for topic, sum_ in members.items() if sum_ - ROUNDING > CAP],
        "Budgets passed": ["member"] if sum(members.values()) - ROUNDING > budget else [],
    }


def run(folder):
    faults, began = Counter(), time.time()
    budget = BUDGET_EACH * (DISCUSSIONS // 5)
    with provider(CALL) as loopback:
        loopback.script = unreliable(random.Random(SEED), faults)
        waits = {"COUNCIL_IDLE_TIMEOUT": "3", "COUNCIL_RETRY_WAIT": "0.1"}
        with serving(folder, loopback.environment(*BACKENDS) | waits, *BACKENDS) as site:
            site.cookies = site.sessions("owner", "member")
            site.shell(LIMITS.format(CAP, budget))
            deaths, finished = ordeal(site, loopback, random.Random(SEED))
    calls = loopback.calls
    report("The drill took", time.time() - began)
    kinds = ", ".join(f"{name} {count}" for name, count in sorted(faults.items()))
    report(f"Calls, with these failing: {kinds}", len(calls), "")
    statuses = stored(site.home, "SELECT status, count(*) FROM discussions_discussion GROUP BY 1")
    for status, count in statuses:
        report(f"Discussions that are {status}", count, "")
    broken = breaches(site, calls, deaths, finished) | money_breaches(site, loopback, budget)
    blamed = "SELECT id FROM discussions_discussion WHERE stop_reason LIKE 'The server died%'"
    broken["Discussions failed for the kills"] = [row["id"] for row in stored(site.home, blamed)]
    broken["Discussions lost"] = range(DISCUSSIONS - sum(count for _, count in statuses))
    for invariant, cases in broken.items():
        report(invariant, len(cases), "", most=0)
    if any(broken.values()):
        sys.exit(
            f"The drill failed: { {name: cases[:5] for name, cases in broken.items() if cases} }"
        )
