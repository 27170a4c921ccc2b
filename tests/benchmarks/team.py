"""The team's pages, with 10,000 decisions and a poll of 200 people. Each group's slowest p95."""

import json
from functools import partial

import psutil

from tests.benchmarks.harness import report
from tests.benchmarks.pages import (
    REPEATS,
    SEARCHES,
    TARGET,
    p95,
    serving,
    signed_in,
    slowest,
    timed,
)
from tests.site import Site

DECISIONS, PEOPLE = 10_000, 200
FILL = f"from tests.benchmarks.team_stock import fill; fill({DECISIONS}, {PEOPLE})"
LISTS = [f"/decisions/{query}" for query in ("", "?page=400", "?show=due", "?show=reviewed")]
QUESTION = "Our costs rose again. Should we raise prices for the customers who would stay?"
TRACK_RECORD = ["/decisions/track-record/"]


def run(folder):
    site = Site(folder / "home", {})
    site.home.mkdir()
    sessions = site.sessions("owner", "member")
    pk, token = json.loads(site.shell(FILL))
    page, api = f"/d/{pk}/", "/api/v1/decisions"
    owners = {
        "Decisions": LISTS,
        "Their search": [f"/decisions/?q={words}" for words in SEARCHES],
        "Track record": TRACK_RECORD,
        "A discussion with the poll": [page],
        "Its team section": [f"{page}team/"],
        "Its forms": [f"{page}decision/", f"{page}outcome/"],
        "Following it up": [f"{page}follow-up/", f"{page}reconvene/?outcome=1"],
        "Its brief": [f"{page}brief/", f"{page}brief/edit/"],
        "Inbox and settings": ["/inbox/", "/settings/notifications/", "/settings/background/"],
        "API": [api, f"{api}?q=the", f"/api/v1/discussions/{pk}"],
        "Admin": [
            *(f"/admin/decisions/{kind}/" for kind in ("decision", "poll", "comment")),
            *(f"/admin/decisions/{kind}/in/{pk}/" for kind in ("decision", "poll", "comment")),
        ],
    }
    members = {"The blind page": [page], "A member who reads half": [LISTS[0], *TRACK_RECORD]}
    with (
        serving(site, sessions["owner"], token) as owner,
        signed_in(site, sessions["member"]) as member,
    ):
        server = psutil.Process(site.process.pid)
        for client, groups in ((owner, owners), (member, members)):
            for name, addresses in groups.items():
                measure(server, name, client.get, addresses)
        token = {"X-CSRFToken": owner.cookies["csrftoken"]}
        typing = partial(owner.post, data={"topic": QUESTION}, headers=token)
        measure(server, "Related decisions", typing, ["/new/related/"])


def measure(server, name, send, addresses):
    """Reports the server's CPU time too, which other work on the machine disturbs less."""
    waits, costs = {}, []
    for address in addresses:
        timed(send, address)  # The first request of a kind imports and compiles what it needs.
        before = sum(server.cpu_times()[:2])
        waits[address] = p95([timed(send, address)[0] for _ in range(REPEATS)])
        costs.append((sum(server.cpu_times()[:2]) - before) * 1000 / REPEATS)
    slowest(name, waits, TARGET)
    report("    the most CPU that one address takes, on average", round(max(costs)), "ms")
