"""The server's state, and the thread that it runs on."""

import asyncio
import copy
import threading
import time
from collections import deque

from aiohttp import web

from councillib.providers.contract import Endpoint
from tests.loopback.caching import PromptCache
from tests.loopback.listings import MODELS
from tests.loopback.routes import Routes
from tests.loopback.script import Answer

KEYS = {
    "anthropic": "sk-ant-loopback-0123456789abcdefghijklmnop",
    "openai": "sk-proj-loopback-0123456789abcdefghijklmnop",
    "google": "AIzaLoopback0123456789abcdefghijklmnopq",
}


def environment(url, *backends):
    """The variables that give these backends a key and send them to the server at `url`."""
    variables = {
        "anthropic": {"ANTHROPIC_API_KEY": KEYS["anthropic"], "ANTHROPIC_BASE_URL": url},
        "openai": {"OPENAI_API_KEY": KEYS["openai"], "OPENAI_BASE_URL": f"{url}/v1"},
        "google": {"GOOGLE_API_KEY": KEYS["google"], "GOOGLE_GEMINI_BASE_URL": url},
        "ollama": {"OLLAMA_HOST": url},
    }
    chosen = {name: value for backend in backends for name, value in variables[backend].items()}
    return {"COUNCIL_RETRY_WAIT": "0.005", **chosen}


class Loopback:
    keys = KEYS

    def __init__(self, port=0):
        self.reset()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.url = self._run(self._listen(port))

    def reset(self):
        self.script = lambda call: None
        self.calls = []
        self.lookups = []  # the paths of listings and /api/show
        self.models = copy.deepcopy(MODELS)
        self.ollama_model = {
            "capabilities": ["completion", "tools", "vision"],
            "model_info": {"llama.context_length": 131_072, "general.parameter_count": 8 * 10**9},
        }
        # As a gateway does. OpenAI and Azure refuse a current model's tools on Chat Completions.
        self.translates_tools = True
        self.cache = PromptCache()
        self.released = asyncio.Event()
        self._queue = deque()

    def environment(self, *backends):
        return environment(self.url, *backends)

    def endpoint(self, protocol, key=None):
        url = f"{self.url}/v1" if protocol in ("openai", "compatible") else self.url
        return Endpoint(protocol, protocol, KEYS.get(protocol, "") if key is None else key, url)

    def queue(self, *answers):
        self._queue.extend(answers)

    def release(self):
        """Lets held answers go on, and holds no more."""
        self._loop.call_soon_threadsafe(self.released.set)

    def wait_for(self, condition, timeout=30):
        deadline = time.monotonic() + timeout
        while not condition():
            assert time.monotonic() < deadline, "the awaited condition never came true"
            time.sleep(0.005)

    def record(self, call):
        self.calls.append(call)
        call.number = len(self.calls)

    def answer(self, call):
        answer = self._queue.popleft() if self._queue else self.script(call)
        return answer if isinstance(answer, Answer) else Answer(answer)

    def close(self):
        self._run(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _listen(self, port):
        self._runner = web.AppRunner(
            Routes(self).application(),
            access_log=None,
            handler_cancellation=True,
            shutdown_timeout=0.1,
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", port, backlog=2048).start()
        return f"http://127.0.0.1:{self._runner.addresses[0][1]}"
