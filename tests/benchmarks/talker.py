"""The provider for `load`, in a process of its own. Some of its words say when they were sent."""

import subprocess
import sys
import time
from contextlib import contextmanager

from tests.benchmarks.harness import ROOT, obedient
from tests.loopback import Answer, Loopback
from tests.loopback.metronome import RATE

# As long as councilors, the secretary's summaries and titles are asked to be.
SPEECH_TOKENS, SUMMARY_TOKENS, TITLE_TOKENS = 400, 150, 8
TURN_SECONDS = SPEECH_TOKENS / RATE
STAMP_EVERY, PARAGRAPH = 7, 80
AT_ONCE = "Answer at once."
LAST_WORD = "END."


def stamp():
    return f"t{time.time():.3f} "


def words(count):
    def word(number):
        if number % STAMP_EVERY == 0:
            return stamp
        return f"w{number}.\n\n" if number % PARAGRAPH == 0 else f"w{number} "

    return [*map(word, range(count - 1)), LAST_WORD]


SPEECH, SUMMARY, TITLE = map(words, (SPEECH_TOKENS, SUMMARY_TOKENS, TITLE_TOKENS))


def script(call):
    if call.schema:
        return obedient(0)(call)
    prompt = call.prompt
    chunks = TITLE if "Write a title" in prompt else SUMMARY if "Sum up round" in prompt else SPEECH
    if AT_ONCE in prompt:
        return Answer(chunks=["".join(stamp() if callable(w) else w for w in chunks)])
    return Answer(chunks=chunks, steady=True)


@contextmanager
def talking():
    """The provider's address. It ends when its standard input does."""
    command, pipe = [sys.executable, "-m", __name__], subprocess.PIPE
    with subprocess.Popen(command, cwd=ROOT, stdin=pipe, stdout=pipe, text=True) as process:
        yield process.stdout.readline().strip()


if __name__ == "__main__":
    loopback = Loopback()
    # Keeping every call would make it pause to collect garbage.
    loopback.script, loopback.record = script, lambda call: None
    print(loopback.url, flush=True)
    sys.stdin.read()
