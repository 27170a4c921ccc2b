"""Prompt caching as the providers document it. Entries never expire.

Where a provider does not say whether an option splits its cache, it does here.
"""

import json
import re
from hashlib import blake2b

from tests.loopback.script import Bill, tokens

LOOKBACK_BLOCKS = 20
STEP_CHARACTERS = 128 * 4
SHORTEST = 1024
SHORTEST_ON_GOOGLE = 4096
MOST_BREAKPOINTS = 4


def needs_breakpoints(model):
    return re.search(r"gpt-(5\.[6-9]|[6-9])", model) is not None


class PromptCache:
    def __init__(self):
        self.known = set()

    def bill(self, call):
        """The input's bill, and the entries that become readable once the answer begins."""
        if call.protocol == "ollama":
            return Bill(tokens(call.system) + tokens(call.prompt)), []
        if call.protocol == "anthropic" or "claude" in call.model:
            return self._as_anthropic(call)
        if needs_breakpoints(call.model):
            return self._as_openai(call)
        return self._automatically(call)

    def _automatically(self, call):
        text = call.system + call.prompt
        ends = range(STEP_CHARACTERS, len(text) + 1, STEP_CHARACTERS)
        steps = _prefixes(call, [text[end - STEP_CHARACTERS : end] for end in ends])
        shortest = SHORTEST_ON_GOOGLE if call.protocol == "google" else SHORTEST
        steps = [step for step in steps if step[1] >= shortest]
        return Bill(tokens(call.system) + tokens(call.prompt), 0, self._longest(steps)), steps

    def _as_anthropic(self, call):
        system = as_blocks(call.body.get("system", []))
        blocks = system + _blocks(call.body["messages"])
        steps = _prefixes(call, map(_text, blocks))
        # A change of `tool_choice` keeps the system prompt's entries, and loses the messages'.
        steps[len(system) :] = [(*step, call.may_call_tools) for step in steps[len(system) :]]
        marks = [i for i, block in enumerate(blocks) if "cache_control" in block]
        marks += [len(blocks) - 1] if "cache_control" in call.body else []
        readable = [s for i in marks for s in steps[max(0, i - LOOKBACK_BLOCKS) : i + 1]]
        return self._settle(steps[-1][1], readable, [steps[i] for i in marks])

    def _as_openai(self, call):
        blocks = _blocks(call.body.get("input") or call.body["messages"])
        steps = _prefixes(call, map(_text, blocks))
        marked = [s for s, b in zip(steps, blocks, strict=True) if "prompt_cache_breakpoint" in b]
        if call.body.get("prompt_cache_options", {}).get("mode") != "explicit":
            marked.append(steps[-1])
        # Top-level instructions follow the input, and are never cached.
        total = steps[-1][1] + tokens(call.body.get("instructions", ""))
        return self._settle(total, marked, marked[-MOST_BREAKPOINTS:])

    def _settle(self, total, readable, written):
        written = [step for step in written if step[1] >= SHORTEST]
        read = self._longest(readable)
        return Bill(total, 0, read, max(0, written[-1][1] - read) if written else 0), written

    def _longest(self, steps):
        return max((step[1] for step in steps if step in self.known), default=0)


def as_blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _blocks(messages):
    contents = (message.get("content") or message.get("output") or [] for message in messages)
    return [block for content in contents for block in as_blocks(content)]


def _text(block):
    return block.get("text") or str(block.get("content", ""))


def _prefixes(call, pieces):
    schema = call.schema if call.schema_enforced else None
    head = [call.key, call.model, call.body.get("tools"), schema, call.effort]
    digest = blake2b(json.dumps(head).encode(), digest_size=8)
    size, steps = 0, []
    for piece in pieces:
        digest.update(piece.encode())
        size += tokens(piece)
        steps.append((digest.digest(), size))
    return steps
