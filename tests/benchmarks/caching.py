"""What 20,000 tokens of source material for each of 3 councilors cost over a 3-round debate.

The provider bills by each vendor's documented rules. The material's cost is that of the whole
`discuss` command, less that of the same command without the material.
"""

import random
from decimal import Decimal

from councillib.providers.contract import Usage
from councillib.providers.pricing import price
from tests.benchmarks.discuss import TOPIC
from tests.benchmarks.harness import Home, provider, report, stored, write_councilors
from tests.loopback.script import tokens

TOKENS, SEATS, ROUNDS = 20_000, 3, 3
PROTOCOLS = {"anthropic": "Anthropic", "openai": "OpenAI Responses", "google": "Google"}
# Only OpenAI's own address is spoken to through Responses, and priced. This moves that address.
DISCUSS = """
import os
from django.core.management import call_command
from settings_app import addresses
from councillib.providers.adapters import openai_base
addresses.OPENAI_URL = openai_base.ADDRESS = os.environ["OPENAI_BASE_URL"]
call_command("discuss", *{arguments!r})
"""


def material():
    dice, text = random.Random(1), ""
    while tokens(text) < TOKENS:
        text += f"In year {dice.randrange(1900, 2000)}, the yield was {dice.randrange(999)}.\n"
    return text


def costs(home, loopback, protocol, councilors):
    """Dollars as Council recorded them, and for the same tokens with no cache."""
    loopback.calls.clear()
    loopback.cache.known.clear()
    arguments = [TOPIC, "--council", str(councilors), "--mode", "debate", "--rounds", str(ROUNDS)]
    home.time("shell", "--no-imports", "-c", DISCUSS.format(arguments=arguments))
    assert {call.protocol for call in loopback.calls} == {protocol}
    query = "SELECT cost FROM discussions_charge ORDER BY id DESC LIMIT ?"
    charges = stored(home.folder / "home", query, len(loopback.calls))
    endpoint = loopback.endpoint(protocol)
    uncached = sum(
        price(endpoint, call.model, Usage(call.bill.input, call.bill.output))
        for call in loopback.calls
    )
    return sum(Decimal(cost) for (cost,) in charges), uncached


def run(folder):
    with provider(0.2) as loopback:
        home = Home(folder, loopback.environment(*PROTOCOLS, "ollama"))
        for protocol, name in PROTOCOLS.items():
            bare = write_councilors(folder / f"bare-{protocol}", SEATS, protocol)
            read = write_councilors(folder / protocol, SEATS, protocol, "{{material.md}}")
            for councilor in read.iterdir():
                (councilor / "material.md").write_text(material())
            bare_paid, bare_uncached = costs(home, loopback, protocol, bare)
            paid, uncached = costs(home, loopback, protocol, read)
            paid, uncached = paid - bare_paid, uncached - bare_uncached
            title = f"{name}: ${paid:.3f} in place of ${uncached:.3f}"
            report(title, float(100 * paid / uncached), "%", most=50)
