"""A stand-in for every model provider, on 127.0.0.1, for the real SDKs to talk to.

It speaks Anthropic Messages, OpenAI Responses and Chat Completions, Gemini and Ollama, lists
models, draws pictures, refuses what the providers document that they refuse, and bills cached
tokens by their rules.

    def test_something(loopback):
        loopback.use("anthropic", "google")          # keys and base URLs, in this process
        env = loopback.environment("anthropic")      # the same, for a subprocess
        endpoint = loopback.endpoint("openai")       # for a Gateway; any wire protocol

        loopback.script = lambda call: "Yes." if "Critic" in call.system else None
        loopback.queue(Answer("one two three", cut_after=2), Answer(refuse="rate_limited"))
        ...
        assert loopback.calls[0].messages[-1].role == "user"

A script takes a `Call` and returns an `Answer`, a text, a dict (sent as JSON) or None. Queued
answers are used first. None, or no text, gives a short distinct text, or the smallest valid
instance when a schema was asked for. Scripts run on the server's thread and must not block:
use `Answer(hold=True)`, `loopback.wait_for(lambda: ...)` and `loopback.release()`.

A schema that ends the prompt counts as asked for, and `call.schema_enforced` tells the two apart.
On Ollama, `qwen3` thinks unless told not to, and `deepseek-r1` always does.

Refused without any script: a key containing "bad", and a model that is retired or whose name
contains "unknown" or "retired". `loopback.models` is what the listings show. `openai` with a base
URL of its own is a compatible server, so `use("openai")` leads to Chat Completions. That
refuses a current GPT model's tools, as Azure does, once `loopback.translates_tools` is False.

For benchmarks, `python -m tests.loopback --help` runs it as a process of its own. It prints its
URL, and `GET /calls` gives the times of all calls. `environment(url, *backends)` points at it.
"""

from tests.loopback.script import Answer, Call, Said
from tests.loopback.server import Loopback, environment

__all__ = ["Answer", "Call", "Loopback", "Said", "environment"]
