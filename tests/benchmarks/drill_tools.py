"""The crash drill's tools: what seats call, and whether a stored result was fetched again."""

import json
import re
from collections import Counter, defaultdict

from tests.benchmarks.harness import call_behind, report, stored
from tests.loopback import Answer
from tests.tool_servers.server import Web

FILES = {
    "notes.md": "# Notes\n\nThe launch was moved to May.\n",
    "orders.csv": "region,amount\n" + "".join(f"r{n % 7},{n}\n" for n in range(200)),
}
TOOLS = ("read_file", "query_tables", "web__facts")
# No two runs of it give the same result.
SQL = "SELECT sum(amount) AS total, uuid() AS run FROM orders"
FETCHED = "SELECT text FROM discussions_content WHERE text LIKE 'Fetch %'"
LOOKED_UP = "SELECT id, status, text, tool_calls FROM discussions_turn WHERE tool_calls != '[]'"


def question_of(call):
    return re.search(r"Question \d+\?", call.system + call.prompt)[0]


def looking_up(call):
    """Has a seat ask for the same three things each time that its turn starts over."""
    seat = re.search(r"You are councilor (\d+)", call.system + call.prompt)
    if not seat or TOOLS[-1] not in call.tools or call.schema or call.tool_results:
        return None
    heard = len(set(re.findall(r"\bw\d+-0\b", call.prompt)))
    topic = f"{question_of(call)} Seat {seat[1]}, after {heard} turns"
    arguments = ({"path": "notes.md"}, {"sql": SQL}, {"topic": topic})
    return Answer(tool_calls=list(zip(TOOLS, arguments, strict=True)), delay=0.1)


class Tools(Web):
    """An MCP server that numbers its answers, and knows which of them the site had at each kill."""

    def __init__(self, folder):
        super().__init__(folder)
        # Each topic with the number of kills before it was asked for.
        self.fetches, self.kills = [], 0
        self.queries, self.kept = set(), {}

    def result(self, name, arguments):
        self.fetches.append((arguments["topic"], self.kills))
        text = f"Fetch {len(self.fetches)}: {arguments['topic']}"
        return {"content": [{"type": "text", "text": text}]}

    def note_kill(self, site):
        self.queries |= _queries(site)
        for topic in _topics(site):
            self.kept.setdefault(topic, self.kills)
        self.kills += 1

    def breaches(self, site, calls):
        turns = stored(site.home, LOOKED_UP)
        made = [each for turn in turns for each in json.loads(turn["tool_calls"])]
        worked = Counter(each["name"] for each in made if " failed: " not in each["summary"])
        for name in TOOLS:
            report(f"Stored calls of {name}", worked[name], "")
        report("Calls that the MCP server answered", len(self.fetches), "")
        recalled = sum("You have already called" in call.prompt for call in calls)
        report("Model calls that were given results from an earlier try", recalled, "")
        queries, results = _queries(site), defaultdict(list)
        for pk, result in queries:
            results[pk].append(result)
        sources = [(turn["id"], call_behind(turn["text"], calls)) for turn in turns]
        return {
            "Kinds of tool that never worked": [name for name in TOOLS if not worked[name]],
            "Drills in which no turn went on from stored results": [] if recalled else ["this"],
            "Stored tool results lost or changed": [
                *(self.queries - queries),
                *(self.kept.keys() - _topics(site)),
            ],
            "Stored tool results fetched again": [
                topic
                for (topic, kills), times in Counter(self.fetches).items()
                if times > 1 or kills > self.kept.get(topic, kills)
            ],
            "Stored queries run again": [
                pk
                for pk, call in sources
                if call and any(result not in _shown(call) for result in results[pk])
            ],
        }


def _shown(call):
    """Returns the call's tool results, which some protocols wrap in JSON."""
    return "\n".join(call.tool_results).replace("\\n", "\n")


def _topics(site):
    return {row["text"].split(": ", 1)[1].strip() for row in stored(site.home, FETCHED)}


def _queries(site):
    return {
        (turn["id"], each["result"])
        for turn in stored(site.home, LOOKED_UP)
        for each in json.loads(turn["tool_calls"])
        if each["name"] == "query_tables"
    }
