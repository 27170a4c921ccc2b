"""Pages, the API and MCP tools over large histories and libraries. Each group's slowest p95."""

import asyncio
import json
import sys
import time
from contextlib import contextmanager
from statistics import quantiles

import httpx
import psutil
from mcp import Client, StdioServerParameters

from tests.benchmarks.commands import write_repository
from tests.benchmarks.harness import Home, provider, report, write_councilors
from tests.benchmarks.stock import COMMON, OCCASIONAL, RARE
from tests.site import MANAGE, Site

SIZES = ((10_000, 500), (100_000, 5_000))
TARGET = 100
# A request is repeated this often, or for this many seconds, but at least three times.
REPEATS, PATIENCE = 20, 1.5
SEARCHES = (COMMON, OCCASIONAL, RARE, "ba", "nowhere", f"{COMMON} team cost {OCCASIONAL}")
QUESTION = {"topic": "What is the risk?", "councilors": ["critic"], "rounds": 1}
ADMIN = "/admin/discussions/discussion/"
IDS = """
import json
from councilors.models import Councilor
from councilsite.accounts.tokens import create_token
from councillib.owner import site_owner
print(json.dumps([create_token(site_owner(), "bench"), Councilor.objects.get(name="Book").pk]))
"""


def run(folder):
    with provider(0) as loopback:
        site = Site(folder / "home", loopback.environment("anthropic"))
        home = Home(folder, site.environment)
        sessions = site.sessions("owner", "member")
        token, book = add_book(home, site)
        stored = (0, 0)
        for size in SIZES:
            discussions, councilors = (now - was for now, was in zip(size, stored, strict=True))
            home.python("-m", "tests.benchmarks.stock", discussions)
            home.time("councilor", "add", write_councilors(folder / f"of{size[1]}", councilors))
            stored = size
            print(f"  {size[0]:,} discussions and {size[1]:,} councilors")
            with serving(site, sessions["owner"], token) as owner:
                most = TARGET if size == SIZES[0] else None
                everyday(owner, most)
                with signed_in(site, sessions["member"]) as member:
                    group(member, "A member with none", ["/", "/history/", *searches()], most)
                asyncio.run(tools(site))
        print("  Large things, among those")
        with serving(site, sessions["owner"], token) as owner:
            group(owner, "2 MB ABOUT.md", councilor_pages(book))
            long_discussion(owner)
            repository(owner, home)


def add_book(home, site):
    folder = home.folder / "books" / "book"
    folder.mkdir(parents=True)
    text = "Words of a long book, with *some* stress.\n\n" * 47_000
    (folder / "ABOUT.md").write_text(
        f"---\nname: Book\ndescription: Long.\nbackend: default\n---\n{text}"
    )
    home.time("councilor", "add", folder.parent)
    return json.loads(site.shell(IDS))


@contextmanager
def serving(site, session, token):
    site.start()
    try:
        # For its first seconds a server loads the providers' SDKs, and pages are slower.
        while psutil.Process(site.process.pid).cpu_percent(interval=0.5) > 10:
            pass
        with signed_in(site, session, token) as client:
            yield client
    finally:
        site.stop()


def signed_in(site, session, token="none"):
    return httpx.Client(
        base_url=site.url,
        cookies={"council_session": session},
        headers={"Authorization": f"Bearer {token}"},
        timeout=120,
        trust_env=False,
    )


def everyday(client, most):
    one = client.get("/api/v1/discussions").json()["items"][-1]["id"]
    history = ("", "?page=200", "?whose=mine", "?whose=shared", "?status=failed", "?mode=review")
    portal = [
        *("/", "/new/choices/?q=seat", "/new/suggestions/?captain=4"),
        *(f"/history/{query}" for query in history),
        *(f"/d/{one}/{page}" for page in ("", "share/", "sources/", "download.html")),
    ]
    group(client, "Portal", portal, most)
    group(client, "Search", searches(), most)
    library = ("", "?q=number+49", "?page=20", "1/", "1/edit/", "new/", "draft/", "sources/")
    group(client, "Library", [f"/councilors/{page}" for page in (*library, "sources/5/")], most)
    settings = [f"/settings/{page}" for page in ("", "site/", "welcome/", "usage/")]
    accounts = [f"/accounts/{page}/" for page in ("people", "tokens", "password")]
    group(client, "Settings", settings + accounts, most)
    admin = [
        *(ADMIN + page for page in ("", f"?q={COMMON}", f"?q={RARE}", "add/", f"{one}/change/")),
        *(f"/admin/councilors/{page}" for page in ("councilor/", "councilor/?q=49", "collection/")),
        *("/admin/", "/admin/settings_app/apikey/", "/admin/auth/user/"),
    ]
    group(client, "Admin", admin, most)
    api = [
        *(f"discussions{rest}" for rest in ("", "?offset=5000", "?mode=debate", f"/{one}")),
        *(f"discussions?q={words}" for words in SEARCHES),
        *("councilors", "councilors?q=49", "councilors/critic"),
    ]
    group(client, "API", [f"/api/v1/{each}" for each in api], most)
    times = [start(client, QUESTION)[0] for _ in range(REPEATS)]
    report("  API: start a discussion", p95(times), "ms", most=most)


def searches():
    return [f"/history/?q={words}" for words in SEARCHES]


def councilor_pages(pk):
    portal = [f"/councilors/{pk}/{page}" for page in ("", "edit/", "edit/?text")]
    return [*portal, f"/admin/councilors/councilor/{pk}/change/", "/api/v1/councilors/book"]


def long_discussion(client):
    seats = [f"c{number}" for number in range(12)]
    _, pk = start(client, QUESTION | {"councilors": seats, "rounds": 20, "mode": "debate"})
    group(client, "12 seats × 20 rounds", [f"/d/{pk}/"])
    group(client, "  its exports", exports(pk))


def repository(client, home):
    files = write_repository(home.folder / "repository", 20_000)
    home.time("discuss", "Any risk?", "--councilors", "critic", "-r", 1, "--attach", files)
    pk = client.get("/api/v1/discussions").json()["items"][0]["id"]
    name = client.get(f"/api/v1/discussions/{pk}").json()["sources"][-1]["name"]
    pages = ("", "sources/", "sources/?page=150", "sources/?q=e19", f"source/?name={name}&line=9")
    group(client, "20,000 files attached", [f"/d/{pk}/{page}" for page in pages])
    group(client, "  its exports", exports(pk))
    took, _ = start(client, {"topic": "And then?"}, f"/{pk}/follow-ups")
    report("    starting a follow-up (one run)", took, "ms")
    report("    deleting it (one run)", timed(client.delete, f"/api/v1/discussions/{pk}")[0], "ms")


def exports(pk):
    downloads = [f"/d/{pk}/download.{format}" for format in ("md", "json", "html")]
    return [*downloads, f"{ADMIN}{pk}/change/"]


async def tools(site):
    server = StdioServerParameters(
        command=sys.executable, args=[MANAGE[1], "mcp"], env=site.environment, cwd=site.home
    )
    calls = {
        "list_councilors": {},
        "list_discussions": {"search": COMMON},
        "read_discussion": {"id": "last", "transcript_page": 1},
    }
    async with Client(server) as client:

        async def call(tool, arguments, repeats):
            times = []
            for _ in range(repeats + 1):
                began = time.perf_counter()
                result = await client.call_tool(tool, arguments)
                times.append((time.perf_counter() - began) * 1000)
                assert not result.is_error, result.content
            return p95(times[1:])

        slowest("MCP", {tool: await call(tool, given, 10) for tool, given in calls.items()})
        report("  MCP: convene, to the conclusion", await call("convene", QUESTION, 2), "ms")


def start(client, question, address=""):
    """Milliseconds until its id comes back, and the id. Returns once it has ended."""
    took, response = timed(client.post, f"/api/v1/discussions{address}", json=question)
    pk = response.json()["id"]
    assert '"complete"' in client.get(f"/api/v1/discussions/{pk}/events").text.split("event: ")[-1]
    return took, pk


def group(client, name, addresses, most=None):
    slowest(name, {address: p95(repeated(client, address)) for address in addresses}, most)


def slowest(name, figures, most=None):
    worst = max(figures, key=figures.get)
    report(f"  {name} ({len(figures)}): {worst}"[:65], figures[worst], "ms", most=most)


def repeated(client, address):
    timed(client.get, address)  # The first request of a kind imports and compiles what it needs.
    times = []
    while len(times) < 3 or (len(times) < REPEATS and sum(times) < PATIENCE * 1000):
        times.append(timed(client.get, address)[0])
    return times


def timed(send, address, **arguments):
    began = time.perf_counter()
    response = send(address, **arguments)
    took = (time.perf_counter() - began) * 1000
    assert response.is_success, (address, response.status_code, response.text[:500])
    return took, response


def p95(times):
    return round(quantiles(times, n=20, method="inclusive")[-1])
