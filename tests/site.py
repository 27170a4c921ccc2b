"""A real `council serve` (or `worker`) in a process of its own, for browsers and benchmarks.

with Site(home, loopback.environment("anthropic")) as site:
    cookie = site.sessions("owner", "member")["member"]   # makes the accounts, signs them in
    site.kill(); site.start()                             # the same port and home
"""

import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

MANAGE = [sys.executable, str(Path(__file__).parents[1] / "manage.py")]
FOREIGN = ("COUNCIL_", "ANTHROPIC_", "OPENAI_", "GOOGLE_", "GEMINI_", "OLLAMA_")
ADDRESSES = ("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "OLLAMA_HOST")
SIGN_IN = """
import json
from django.contrib.auth.models import User
from django.test import Client
sessions = {{}}
for name in {names!r}:
    boss = name == "owner"
    user, _ = User.objects.get_or_create(
        username=name, defaults={{"is_staff": boss, "is_superuser": boss}}
    )
    client = Client()
    client.force_login(user, "councilsite.accounts.backends.StaffBackend")
    sessions[name] = client.session.session_key
print(json.dumps(sessions))
"""


class Site:
    """No key is inherited, and a backend that `variables` does not name refuses connections."""

    def __init__(self, home, variables, command="serve", manage=MANAGE):
        self.home, self.port, self._command = Path(home), 0, command
        self._manage, self._dead = manage, socket.socket()
        self._dead.bind(("127.0.0.1", 0))
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith(FOREIGN)},
            **dict.fromkeys(ADDRESSES, f"http://127.0.0.1:{self._dead.getsockname()[1]}"),
            "COUNCIL_HOME": str(home),
            **variables,
        }

    def __enter__(self):
        self.home.mkdir(parents=True, exist_ok=True)
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()
        self._dead.close()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def log(self):
        path = self.home / "council.log"
        return path.read_text() if path.exists() else ""

    def start(self):
        serves = self._command == "serve"
        self.process = self.spawn(self._command, *(["--port", str(self.port)] if serves else []))
        said = ""
        while "Ctrl-C" not in said:
            line = self.process.stdout.readline()
            assert line, f"council {self._command} did not start: {said}{self.log}"
            said += line
        if serves:
            self.port = int(re.search(r"127\.0\.0\.1:(\d+)", said)[1])

    def setup_link(self):
        """On a home that has no owner yet."""
        lines = (line.strip() for line in self.process.stdout)
        return next(line for line in lines if line.startswith("http"))

    def stop(self):
        self.process.terminate()
        self.process.communicate(timeout=60)

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def spawn(self, *arguments):
        """Any command, on this site's home."""
        return subprocess.Popen(
            [*self._manage, *arguments],
            env=self.environment,
            cwd=self.home,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def shell(self, code):
        process = self.spawn("shell", "--no-imports", "-c", code)
        output, _ = process.communicate(timeout=120)
        assert process.returncode == 0, output
        return output

    def sessions(self, *names):
        """Username → the value of a `council_session` cookie. `owner` is the superuser."""
        return json.loads(self.shell(SIGN_IN.format(names=names)))
