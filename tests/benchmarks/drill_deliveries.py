"""The crash drill's mail server and webhook receiver, which fail now and then."""

import json
import re
import threading
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from random import Random

from aiosmtpd.controller import Controller

from tests.benchmarks.harness import report, stored
from tests.decisions.notifications.receivers import free_port

PAGE = re.compile(r"/d/(\w+)/(?:#comment-\d+)?")
FAILING = 0.2
# Long enough for a kill to fall between a message's arrival and the answer to it.
SECONDS_TO_ANSWER = 0.1
LEDGER = "SELECT purpose, discussion_id FROM billing_charge WHERE purpose IN ('mail', 'webhook')"


@dataclass(frozen=True)
class Attempt:
    channel: str
    person: str
    page: str
    id: str
    # "refused", "dropped" (it arrived, but the sender is not told) or "taken".
    fate: str


class Receivers(ExitStack):
    def __init__(self, seed):
        super().__init__()
        self.attempts, self._dice = [], Random(seed)

    def __enter__(self):
        mail = Controller(self, "127.0.0.1", free_port(), server_hostname="localhost")
        mail.start()
        self.callback(mail.stop)
        hooks = self.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        hooks.receive = self._receive
        threading.Thread(target=hooks.serve_forever).start()
        self.callback(hooks.shutdown)
        self.hook_url = f"http://127.0.0.1:{hooks.server_port}"
        self.environment = {
            "COUNCIL_SMTP_URL": f"smtp://127.0.0.1:{mail.port}",
            "COUNCIL_URL": "http://localhost",
        }
        return self

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        mail = message_from_bytes(envelope.content, policy=policy.default)
        person = envelope.rcpt_tos[0].partition("@")[0]
        fate = self._receive("mail", person, mail.get_content(), mail["Message-ID"])
        if fate == "dropped":
            server.transport.abort()
        return "451 Try later" if fate == "refused" else "250 OK"

    def _receive(self, channel, person, text, message_id):
        """Fails only first attempts, since the wait after a second failure is 30 s."""
        is_first = all(each.id != message_id for each in self.attempts)
        fails = is_first and self._dice.random() < FAILING
        fate = self._dice.choice(["refused", "dropped"]) if fails else "taken"
        self.attempts.append(Attempt(channel, person, PAGE.search(text)[0], message_id, fate))
        return fate

    def breaches(self, site, expected):
        """`expected` holds the channel, person and page of each message that is owed."""
        ids, arrived = defaultdict(set), Counter()
        for each in self.attempts:
            message = each.channel, each.person, each.page
            ids[message].add(each.id)
            arrived[message] += each.fate != "refused"
        fates = Counter(each.fate for each in self.attempts)
        failures = f"{fates['refused']} refused and {fates['dropped']} dropped"
        report(f"Mails and webhooks owed, with {failures}", len(expected), "")
        report("  that arrived again under the same id", sum(n > 1 for n in arrived.values()), "")
        tried = Counter((each.channel, PAGE.match(each.page)[1]) for each in self.attempts)
        return {
            "Deliveries that never arrived": [each for each in expected if not arrived[each]],
            "Deliveries under two ids": [each for each in ids if len(ids[each]) > 1],
            "Deliveries that nothing called for": list(ids.keys() - expected),
            "Deliveries with more attempts than the ledger holds": list(
                tried - Counter(map(tuple, stored(site.home, LEDGER)))
            ),
        }


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        length = int(self.headers["Content-Length"])
        # A kill can cut a request short.
        if len(body := self.rfile.read(length)) < length:
            return
        url = json.loads(body)["data"]["url"]
        fate = self.server.receive("webhook", self.path[1:], url, self.headers["webhook-id"])
        time.sleep(SECONDS_TO_ANSWER)
        if fate != "dropped":
            with suppress(ConnectionError):
                self.send_response(503 if fate == "refused" else 200)
                self.end_headers()

    def log_message(self, *arguments):
        pass
