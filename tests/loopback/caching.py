"""Prompt caching as the providers document it. Entries never expire."""

import json
from hashlib import blake2b

from tests.loopback.script import Bill, tokens

LOOKBACK_BLOCKS = 20
STEP_CHARACTERS = 128 * 4
SHORTEST = {"anthropic": 1024, "openai": 1024, "compatible": 1024, "google": 4096}


class PromptCache:
    def __init__(self):
        self.known = set()

    def bill(self, call):
        """The input's bill, and the entries that become readable once the answer begins."""
        total = tokens(call.system) + tokens(call.prompt)
        if call.protocol == "anthropic":
            return self._by_breakpoints(call)
        if call.protocol == "ollama":
            return Bill(total), []
        text = call.system + call.prompt
        ends = range(STEP_CHARACTERS, len(text) + 1, STEP_CHARACTERS)
        steps = _prefixes(call, [text[end - STEP_CHARACTERS : end] for end in ends])
        steps = [step for step in steps if step[1] >= SHORTEST[call.protocol]]
        read = self._longest(steps)
        written = steps[-1][1] - read if steps and call.protocol != "google" else 0
        return Bill(total, 0, read, written), steps

    def _by_breakpoints(self, call):
        blocks = [b for m in call.body["messages"] for b in as_blocks(m["content"])]
        blocks = as_blocks(call.body.get("system", [])) + blocks
        steps = _prefixes(call, [b.get("text") or str(b.get("content", "")) for b in blocks])
        marks = [i for i, block in enumerate(blocks) if "cache_control" in block]
        marks += [len(blocks) - 1] if "cache_control" in call.body else []
        marks = [i for i in marks if steps[i][1] >= SHORTEST["anthropic"]]
        read = self._longest(s for i in marks for s in steps[max(0, i - LOOKBACK_BLOCKS) : i + 1])
        written = steps[marks[-1]][1] - read if marks else 0
        return Bill(steps[-1][1], 0, read, written), [steps[i] for i in marks]

    def _longest(self, steps):
        return max((step[1] for step in steps if step in self.known), default=0)


def as_blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _prefixes(call, pieces):
    digest = blake2b(json.dumps([call.key, call.model, call.tools]).encode(), digest_size=8)
    size, steps = 0, []
    for piece in pieces:
        digest.update(piece.encode())
        size += tokens(piece)
        steps.append((digest.digest(), size))
    return steps
