"""The team's pages, with 10,000 decisions and a poll of 200 people. Each group's slowest p95."""

import json

import psutil

from tests.benchmarks.harness import report
from tests.benchmarks.pages import SEARCHES, TARGET, p95, repeated, serving, signed_in
from tests.site import Site

DECISIONS, PEOPLE = 10_000, 200
FILL = f"from tests.benchmarks.team_stock import fill; fill({DECISIONS}, {PEOPLE})"
LISTS = [f"/decisions/{query}" for query in ("", "?page=400", "?show=due", "?show=reviewed")]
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
                figures = {address: measure(server, client, address) for address in addresses}
                worst = max(figures, key=figures.get)
                report(
                    f"{name} ({len(figures)}): {worst}"[:65], figures[worst][0], "ms", most=TARGET
                )
                report(
                    "  most CPU for a request, on average",
                    max(c for _, c in figures.values()),
                    "ms",
                )


def measure(server, client, address):
    """Returns the p95, and the server's CPU time for a request, which other work disturbs less."""
    client.get(address)
    before = sum(server.cpu_times()[:2])
    times = repeated(client, address)
    # `repeated` sends one more than it times.
    return p95(times), round((sum(server.cpu_times()[:2]) - before) * 1000 / (len(times) + 1))
