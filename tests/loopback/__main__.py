"""Runs the provider stand-in as its own process, for benchmarks and trials by hand."""

import argparse
import contextlib
import random
import threading
import time

from tests.loopback import Answer, Loopback

FAILURES = (
    {"refuse": "rate_limited"},
    {"refuse": "server"},
    {"cut_after": 1},
    {"stall_after": 1},
)


def arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--port", type=int, default=0)
    add("--tokens", type=int, default=100, help="words in each answer; the last is 'END.'")
    add("--rate", type=float, default=50, help="words a second; 0 for no pacing")
    add("--delay", type=float, default=0, help="seconds before the first word")
    add("--stamp", action="store_true", help="each word is 't' and the Unix time of its sending")
    add(
        "--failure-rate", type=float, default=0, help="share of calls that get 429, 5xx, cut, stall"
    )
    add("--seed", type=int, default=0)
    return parser.parse_args()


def script(options):
    dice = random.Random(options.seed)
    pace = 1 / options.rate if options.rate else 0

    def stamp():
        return f"t{time.time():.3f} "

    def answer(call):
        failure = dice.choice(FAILURES) if dice.random() < options.failure_rate else {}
        if call.schema:
            return Answer(delay=options.delay + options.tokens * pace, **failure)
        words = [stamp if options.stamp else f"w{call.number}-{n} " for n in range(options.tokens)]
        return Answer(chunks=[*words[:-1], "END."], delay=options.delay, pace=pace, **failure)

    return answer


def main():
    options = arguments()
    loopback = Loopback(options.port)
    loopback.script = script(options)
    print(loopback.url, flush=True)
    with contextlib.suppress(KeyboardInterrupt):
        threading.Event().wait()


main()
