"""The program that holds the model: a JSON line in for each call, and JSON lines out.

    child.py compress SOURCE COPY
    child.py serve COPY PROMPTS_TO_KEEP

It is run by its path and imports nothing of Council's, so it starts in any kind of install.
"""

import ctypes
import json
import os
import queue
import shutil
import signal
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mistralrs
from filelock import FileLock

PR_SET_PDEATHSIG = 1
# Allowance for what a chat template puts around each message.
TEMPLATE_TOKENS = 16
SHORTEST_ANSWER_TOKENS = 64
# Left free, a small model can spend its whole answer on white space.
JSON_LAYOUT = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}


class Model:
    def __init__(self, copy: Path, prompts_to_keep: int) -> None:
        # The fast 4-bit CPU kernels take only F32: with BF16, prompts are read far more slowly.
        self.runner = _load(
            copy,
            {"dtype": mistralrs.ModelDType.F32, "from_uqff": sorted(map(str, copy.glob("*.uqff")))},
            prefix_cache_n=prompts_to_keep,
        )
        added = json.loads((copy / "tokenizer.json").read_bytes()).get("added_tokens", [])
        self.markers = [token["content"] for token in added if token["special"]]

    def answer(self, call: dict[str, Any]) -> Iterator[dict[str, Any]]:
        # Content is always a plain string: in a list, the library would open paths and URLs.
        messages = [{"role": role, "content": self._defuse(text)} for role, text in call["chat"]]
        length = sum(self._count(message["content"]) for message in messages)
        room = call["context_tokens"] - length
        if room < min(call["max_tokens"], SHORTEST_ANSWER_TOKENS):
            yield {"too_long": True}
            return
        request = mistralrs.ChatCompletionRequest(
            model="default",
            messages=messages,
            stream=True,
            max_tokens=min(call["max_tokens"], room),
            temperature=call["temperature"],
            top_k=40,
            top_p=0.9,
            **_constraints(call["json_schema"]),
        )
        for chunk in self.runner.send_chat_completion_request(request):
            choice = chunk.choices[0]
            if choice.delta.content:
                yield {"text": choice.delta.content}
            if choice.finish_reason:
                yield {
                    "finish": choice.finish_reason,
                    "input": chunk.usage.prompt_tokens,
                    "output": chunk.usage.completion_tokens,
                }

    def _defuse(self, text: str) -> str:
        """Breaks up markers such as <|im_start|>, with which text could speak in another role."""
        for marker in self.markers:
            text = text.replace(marker, f"{marker[:1]} {marker[1:]}")
        return text

    def _count(self, text: str) -> int:
        return TEMPLATE_TOKENS + len(self.runner.tokenize_text(text or " ", False, None))


def _constraints(schema: dict[str, Any] | None) -> dict[str, Any]:
    if schema is None:
        return {"repetition_penalty": 1.1}
    grammar = json.dumps({**schema, "x-guidance": JSON_LAYOUT})
    return {"grammar_type": "json_schema", "grammar": grammar, "repetition_penalty": 1.05}


def _load(folder: Path, weights: dict[str, Any], **options: Any) -> Any:
    which: Any = mistralrs.Which.Plain(model_id=str(folder), **weights)
    return mistralrs.Runner(which, max_seqs=1, token_source="none", **options)


def compress(source: Path, copy: Path) -> None:
    """Saves a 4-bit copy, which then loads in seconds. It appears whole or not at all."""
    with FileLock(copy.parent.with_suffix(".lock")):
        if copy.exists():
            return
        # Copies of earlier weights, and what an interrupted run left.
        shutil.rmtree(copy.parent, ignore_errors=True)
        draft = copy.with_suffix(".partial")
        draft.mkdir(parents=True)
        weights = {"dtype": mistralrs.ModelDType.BF16, "write_uqff": str(draft / "model.uqff")}
        _load(source, weights, in_situ_quant="Q4K")
        draft.rename(copy)


def _follow_parent() -> "queue.SimpleQueue[bytes]":
    """The parent's calls. However the parent ends, this process ends with it."""
    calls: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def read() -> None:
        for line in sys.stdin.buffer:
            calls.put(line)
        os._exit(0)

    # Ctrl-C reaches the whole process group, and what follows is for the parent to decide.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "linux":
        # Loading holds the GIL, so the thread alone would notice only afterwards.
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    threading.Thread(target=read, daemon=True).start()
    return calls


def main(action: str, first: str, second: str) -> None:
    # The pipe gets a descriptor of its own, so nothing that the library prints can enter it.
    pipe = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    calls = _follow_parent()
    if action == "compress":
        compress(Path(first), Path(second))
        return
    model = Model(Path(first), int(second))
    while True:
        for event in model.answer(json.loads(calls.get())):
            print(json.dumps(event), file=pipe, flush=True)


if __name__ == "__main__":
    status = 0
    try:
        main(*sys.argv[1:])
    except BaseException as error:  # Rust panics are not Exceptions.
        print(" ".join(str(error).split()), file=sys.stderr, flush=True)
        status = 1
    # A normal exit would wait for the library's threads.
    os._exit(status)
