"""The crash drill's people, who answer polls and comment while the server dies under them."""

import json
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import httpx

from tests.benchmarks.harness import OPTIONS, report, stored
from tests.benchmarks.visitor import CSRF_TOKEN

PEOPLE = ("person0", "person1", "person2")
# Only staff's webhooks may reach this machine.
WITH_WEBHOOKS = ("owner", *PEOPLE[:2])
IN_THE_PORTAL = PEOPLE[0]
AT_ONCE, PAUSE, PATIENCE_SECONDS = 3, 0.2, 180
SET_UP = """
import json
from django.contrib.auth.models import User
from councilsite.accounts.tokens import create_token
from decisions.notifications import webhooks
tokens = {{}}
for user in User.objects.all():
    user.email, user.is_staff = user.username + "@example.com", user.username in {hooked!r}
    user.save()
    tokens[user.username] = create_token(user, "drill")
    if user.is_staff:
        webhooks.add(user, "{url}/" + user.username, "")
print(json.dumps(tokens))
"""
VIEWS = """
SELECT discussion_id, username, first_reason, reason FROM decisions_stance
JOIN decisions_poll p ON poll_id = p.id JOIN auth_user u ON user_id = u.id
"""
COMMENTS = "SELECT id, discussion_id, text FROM decisions_comment"


class Team:
    """A request that gets no answer is sent again with its key, as clients and pages do."""

    def __init__(self, site, hook_url):
        self._site, self._pool, self._work = site, ThreadPoolExecutor(AT_ONCE), []
        self._tokens = json.loads(site.shell(SET_UP.format(hooked=WITH_WEBHOOKS, url=hook_url)))
        self._client = httpx.Client(base_url=site.url, timeout=PATIENCE_SECONDS, trust_env=False)
        self._owners, self._repeated, self._in_doubt = {}, [], []
        # What was acknowledged: each person's reasons in order, and the comments' texts.
        self._views, self._comments = {}, []

    def join(self, pk, owner):
        self._owners[pk] = owner
        self._work.append(self._pool.submit(self._take_part, pk, owner))

    def finish(self):
        for each in self._work:
            each.result()

    def close(self):
        self._client.close()
        self._pool.shutdown(cancel_futures=True)

    def _take_part(self, pk, owner):
        self._send(owner, pk, "poll", None, {"people": PEOPLE, "options": OPTIONS})
        for person, option in [*((each, OPTIONS[0]) for each in PEOPLE), (PEOPLE[1], OPTIONS[1])]:
            view = {"option": option, "confidence": 70, "reason": uuid4().hex}
            if self._send(person, pk, "stances", "poll/view/", view):
                self._views.setdefault((pk, person), []).append(view["reason"])
        # Nothing is delivered about a comment to someone who is still blind.
        readers = [person for person in PEOPLE if (pk, person) in self._views]
        for person, other in zip(readers, readers[1:] + readers[:1], strict=True):
            text = f"@{other} {uuid4().hex}"
            if self._send(person, pk, "comments", "comments/", {"text": text}):
                self._comments.append(text)

    def _send(self, person, pk, in_api, in_portal, fields):
        """Returns whether it was acknowledged."""
        key, deadline = uuid4().hex, time.monotonic() + PATIENCE_SECONDS
        if person == IN_THE_PORTAL:
            cookies = f"council_session={self._site.cookies[person]}; csrftoken={CSRF_TOKEN}"
            headers = {"Cookie": cookies, "X-CSRFToken": CSRF_TOKEN, "HX-Request": "true"}
            address, body = f"/d/{pk}/{in_portal}", {"data": fields}
            headers["X-Council-Key"] = key
        else:
            headers = {"Authorization": f"Bearer {self._tokens[person]}", "Idempotency-Key": key}
            address, body = f"/api/v1/discussions/{pk}/{in_api}", {"json": fields}
        while True:
            time.sleep(PAUSE)
            try:
                response = self._client.post(address, headers=headers, **body)
            except httpx.TransportError as error:
                assert time.monotonic() < deadline, error
                if not isinstance(error, httpx.ConnectError):
                    self._repeated.append(key)
                continue
            # The portal says so when it cannot tell whether the first try was carried out.
            if response.status_code == 503 and key in self._repeated:
                self._in_doubt.append(key)
                return False
            assert response.is_success, (address, response.status_code, response.text[:500])
            return True

    def owed(self):
        """Returns the channel, person and page of each message that should have been sent."""
        told = [
            (who, f"/d/{pk}/") for pk, owner in self._owners.items() for who in (owner, *PEOPLE)
        ]
        told += [
            (text.split()[0][1:], f"/d/{discussion}/#comment-{pk}")
            for pk, discussion, text in stored(self._site.home, COMMENTS)
        ]
        hooked = {("webhook", *each) for each in told if each[0] in WITH_WEBHOOKS}
        return hooked | {("mail", *each) for each in told}

    def breaches(self):
        report("Views acknowledged", sum(map(len, self._views.values())), "")
        report("Comments acknowledged", len(self._comments), "")
        report("  requests that a kill cut off, and were sent again", len(self._repeated), "")
        report("  of those, forms whose fate the portal could not tell", len(self._in_doubt), "")
        views = Counter(map(tuple, stored(self._site.home, VIEWS)))
        comments = Counter(row["text"] for row in stored(self._site.home, COMMENTS))
        return {
            "Acknowledged views lost, changed or doubled": [
                whose
                for whose, reasons in self._views.items()
                if views[*whose, reasons[0], reasons[-1]] != 1
            ],
            "Acknowledged comments lost": [text for text in self._comments if not comments[text]],
            "Comments doubled": [text for text, times in comments.items() if times > 1],
        }
