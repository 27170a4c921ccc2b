"""A debate in which every speech first calls a tool of an MCP server. Model calls take 2 s."""

import shlex
from contextlib import closing

from tests.benchmarks.discuss import CALL, RUNS, measure
from tests.benchmarks.harness import Home, obedient, provider, report, write_councilors
from tests.loopback import Answer
from tests.tool_servers.server import Web, command

SEATS, ROUNDS = 4, 3


def looking_up(call):
    """Each speech asks something new, so that no stored result answers it."""
    name = next((name for name in call.tools if name.endswith("__facts")), None)
    if name and call.may_call_tools and not call.tool_results:
        return Answer(tool_calls=[(name, {"topic": str(call.number)})], delay=CALL)
    return obedient(CALL)(call)


def run(folder, runs=RUNS, rounds=ROUNDS):
    with provider(CALL) as loopback, closing(Web(folder)) as web:
        home = Home(folder, loopback.environment("anthropic"))
        home.time("tools", "add", "web", "--url", web.url)
        home.time("tools", "add", "program", "--command", shlex.join(command(folder)))
        for name in ("web", "program"):
            home.time("tools", "enable", name, "facts")
        panel = write_councilors(folder / "four", SEATS)
        debate = ("--council", panel, "--mode", "debate", "--rounds", rounds)
        _, span, _ = measure(home, loopback, *debate, runs=runs)
        most = 1.05 * (rounds + 1) * CALL
        report("Connected but not chosen: first request to last byte", span, most=most)
        loopback.script = looking_up
        for name, how in (("web", "By URL"), ("program", "By command")):
            before = len(web.logged("calls"))
            _, span, whole = measure(home, loopback, *debate, "--tools", name, runs=runs)
            made = (len(web.logged("calls")) - before) // runs
            assert made == SEATS * rounds
            most = 1.05 * (2 * rounds + 1) * CALL
            report(f"{how}, {made} tool calls: first request to last byte", span, most=most)
            report("  the whole command", whole)
