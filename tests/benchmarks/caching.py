"""What whole discussions pay for their input, as a share of the uncached price.

The provider bills by each vendor's documented rules. With an attachment, every call of the
discussion is counted. The cost of councilors' own material is that of the discussion, less that of
the same one without the material.
"""

import random
from dataclasses import replace
from functools import partial
from operator import sub

from councillib.providers.contract import Usage
from councillib.providers.pricing import price
from tests.benchmarks.discuss import TOPIC
from tests.benchmarks.harness import Home, provider, report, write_councilors
from tests.loopback.script import tokens

ATTACHED_TOKENS, OWN_TOKENS = 60_000, 20_000
DEBATE = ("--mode", "debate", "--rounds", "3")
REVIEW = ("--mode", "review")
PROTOCOLS = {"anthropic": "Anthropic", "openai": "OpenAI Responses", "google": "Google"}
# One write and two reads come to 45% at OpenAI's prices, which only a cached conversation betters.
MOST_FOR_OWN = {"anthropic": 44, "openai": 45, "google": 36}
# Only OpenAI's own address is spoken to through Responses, and priced. This moves that address.
DISCUSS = """
import os
from django.core.management import call_command
from councillib.providers import hosting
hosting.USUAL_URLS["openai"] = os.environ["OPENAI_BASE_URL"]
call_command("discuss", *{arguments!r})
"""


def material(size):
    dice, text = random.Random(1), ""
    while tokens(text) < size:
        text += f"In year {dice.randrange(1900, 2000)}, the yield was {dice.randrange(999)}.\n"
    return text


def input_costs(home, loopback, protocol, councilors, *options):
    """Dollars that the provider billed for input, and for the same tokens with no cache."""
    loopback.calls.clear()
    loopback.cache.known.clear()
    arguments = [TOPIC, "--council", str(councilors), *options]
    home.time("shell", "--no-imports", "-c", DISCUSS.format(arguments=arguments))
    assert {call.protocol for call in loopback.calls} == {protocol}
    endpoint, paid, uncached = loopback.endpoint(protocol), 0, 0
    for call in loopback.calls:
        paid += price(endpoint, call.model, Usage(**vars(replace(call.bill, output=0))))
        uncached += price(endpoint, call.model, Usage(call.bill.input))
    return paid, uncached


def show(title, paid, uncached, most):
    share = round(float(100 * paid / uncached), 1)
    report(f"  {title}: ${paid:.3f} in place of ${uncached:.3f}", share, "%", most=most)


def run(folder):
    (folder / "attached.md").write_text(material(ATTACHED_TOKENS))
    with provider(0.2) as loopback:
        home = Home(folder, loopback.environment(*PROTOCOLS, "ollama"))
        for protocol, name in PROTOCOLS.items():
            print(f"  {name}")
            costs = partial(input_costs, home, loopback, protocol)
            four = write_councilors(folder / f"four-{protocol}", 4, protocol)
            show("Debate, attached", *costs(four, *DEBATE, "--attach", "attached.md"), most=25)
            show("Review, attached", *costs(four, *REVIEW, "--attach", "attached.md"), most=30)
            bare = write_councilors(folder / f"bare-{protocol}", 3, protocol)
            read = write_councilors(folder / protocol, 3, protocol, "{{material.md}}")
            for councilor in read.iterdir():
                (councilor / "material.md").write_text(material(OWN_TOKENS))
            own = map(sub, costs(read, *DEBATE), costs(bare, *DEBATE))
            show("Debate, own material", *own, most=MOST_FOR_OWN[protocol])
