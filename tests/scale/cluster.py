"""Council's processes on one PostgreSQL database, one Redis and one home."""

import json
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx

from tests.loopback import Answer
from tests.scale.servers import eventually
from tests.site import Site

# A debate of three councilors over two rounds, and no other call.
TURNS = 6
START = """
from django.contrib.auth.models import User
from tests.discussions.driving import propose
for topic in {topics!r}:
    user = User.objects.get(username={user!r})
    print(propose(user, topic, mode="debate", from_command=False, **{options!r}).pk)
"""
TOKENS = """
import json
from django.contrib.auth.models import User
from councilsite.accounts.tokens import create_token
print(json.dumps({user.username: create_token(user, "test") for user in User.objects.all()}))
"""


class Template:
    """A migrated database with two people, made once and copied for each test."""

    def __init__(self, postgres, home):
        self.postgres, self.home, self.database = postgres, home, postgres.new_database()
        site = Site(home, {"COUNCIL_DATABASE_URL": postgres.url(self.database)})
        self.sessions = site.sessions("owner", "member")
        self.tokens = json.loads(site.shell(TOKENS))


class Cluster(ExitStack):
    def __init__(self, template, redis, home, loopback):
        super().__init__()
        self.postgres, self.redis = template.postgres, redis
        self.home, self.loopback = home, loopback
        self.backends = ["anthropic"]
        self.sessions, self.tokens = template.sessions, template.tokens
        self.database = self.postgres.new_database(template.database)
        shutil.copytree(template.home, home, dirs_exist_ok=True)

    def start(self, *names):
        """Each name begins with its command, and is in the key of every call that it makes."""
        sites = [self._site(name) for name in names]
        with ThreadPoolExecutor() as threads:
            list(threads.map(self._start, sites))
        return sites

    def _start(self, site):
        self.enter_context(site)
        self.callback(lambda: site.process.send_signal(signal.SIGCONT))

    def _site(self, name):
        variables = self.loopback.environment(*self.backends) | {
            "ANTHROPIC_API_KEY": f"made-up-key-of-{name}",
            "COUNCIL_DATABASE_URL": f"{self.postgres.url(self.database)}?application_name={name}",
            "COUNCIL_REDIS_URL": self.redis.url,
        }
        return Site(self.home, variables, name.partition("-")[0])

    def propose(self, count=1, user="owner", **options):
        """Queues debates from a process that runs none, and returns their ids."""
        topics = [f"Question {number}?" for number in range(count)]
        code = START.format(topics=topics, user=user, options={"summary": False} | options)
        return self._site("shell").shell(code).split()

    def api(self, site, user="owner"):
        headers = {"Authorization": f"Bearer {self.tokens[user]}"}
        return self.enter_context(
            httpx.Client(base_url=f"{site.url}/api/v1", headers=headers, timeout=60)
        )

    def hold_second_rounds(self):
        """Until `loopback.release()`, each second round stops after its first words."""

        def script(call):
            return Answer(hold_after=4) if "answer number" in call.prompt else None

        self.loopback.script = script

    def held(self, count):
        def open_calls():
            second = [call for call in self.loopback.calls if "answer number" in call.prompt]
            return [call for call in second if call.answer and not call.ended]

        eventually(lambda: len(open_calls()) == count)

    def callers(self):
        return [call.key.removeprefix("made-up-key-of-") for call in self.loopback.calls]

    def query(self, sql, *values):
        return self.postgres.query(sql, *values, database=self.database)

    def statuses(self):
        return [status for (status,) in self.query("SELECT status FROM discussions_discussion")]

    def finished_turns(self):
        return set(self.query("SELECT id, text FROM discussions_turn WHERE status = 'complete'"))

    def finish(self):
        """Lets every debate end, and checks that each turn is one call's whole answer."""
        self.loopback.release()
        eventually(lambda: set(self.statuses()) == {"complete"}, timeout=120)
        texts = [text for _, text in self.finished_turns()]
        assert len(set(texts)) == len(texts) == TURNS * len(self.statuses())
        assert all(text.endswith("in a few plain words.") for text in texts)
