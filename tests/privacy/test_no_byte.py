"""Every option, follow-up and retry on a local-only thread, with all vendors set up."""

from contextlib import closing, suppress
from random import Random

import pytest
from asgiref.sync import async_to_sync

from billing.models import Charge
from councillib.errors import CouncilError
from councillib.providers.gateway import Gateway
from discussions import infographics, privacy, services
from discussions.formats.registry import FORMATS, ROLES, takes
from discussions.models import Discussion
from discussions.start.options import described
from settings_app import privacy as staff
from settings_app.models import SiteSettings
from tests.discussions.driving import propose, run
from tests.loopback import Answer
from tests.privacy.conftest import VENDORS
from tests.tool_servers.conftest import connect
from tests.tool_servers.server import Web

SEED = 17
OUTSIDE = [(name, "") for name in (*VENDORS, "router")] + [("ollama", "gpt-oss:120b-cloud")]
# For options that take free text. One that is not here is given each of `ANYTHING`.
TEXTS = {
    "options": [("Yes", "No")],
    "councilors": [("auto",), ("anthropic:claude-haiku-5-5", "router:gpt-6-luna", "critic")],
    "panel": ["product"],
    "roles": [{ROLES[1]: "google:gemini-4-hydrogen"}],
    "ask": ["chair"],
    "backend": [*VENDORS, "router", "default", "ollama"],
    "model": ["gpt-oss:120b-cloud", "qwen3:8b"],
    "tools": [("search",), ("wiki", "search"), ("wiki",), ("none",)],
}
ANYTHING = ("anthropic", "router", "auto")


def values_of(option):
    if option.choices:
        return list(option.choices())
    if option.type is bool:
        return [True, False]
    if option.limits:
        return [option.type(option.limits[0])]
    shaped = {tuple: [(each,) for each in ANYTHING], dict: [{each: each} for each in ANYTHING]}
    return TEXTS.get(option.name) or shaped.get(option.type, ANYTHING)


class Thread:
    """Its two tool servers both work: `wiki` is the organisation's own, and `search` is not."""

    def __init__(self, owner, vendor, loopback, wiki, search):
        self.owner, self.vendor, self.wiki, self.search = owner, vendor, wiki, search
        loopback.script = self.answer

    def answer(self, call):
        if call.tools and call.may_call_tools and not call.tool_results:
            # Whether or not it was told of them.
            link = ("read_link", {"url": f"{self.vendor.url}/calls"})
            return Answer(tool_calls=[link, ("wiki__facts", {}), ("search__facts", {})])
        return Answer(refuse="rejected") if call.number % 11 == 0 else None

    def ask(self, **options):
        """Returns the discussion, or None if it was refused."""
        topic = f"Should we sell? {self.vendor.url}/calls"
        usual = {"rounds": 1, "allow_unread_links": True}
        with suppress(CouncilError):
            discussion = propose(self.owner, topic, **usual | options)
            run(discussion)
            return discussion
        return None

    def retry(self, discussion):
        for turn in discussion.turns.filter(status="failed")[:1]:
            for backend, model in [*OUTSIDE, ("", "")]:
                with suppress(CouncilError):
                    services.retry(discussion, turn.pk, backend, model)
            self.run_here(discussion)

    def slip_past_the_seating(self, discussion):
        """Does what a fault anywhere before the ledger could do."""
        discussion.stored_options |= {"tools": ["wiki", "search"], "web_search": True}
        discussion.save(update_fields=["stored_options"])
        for backend, model in [("ollama", "qwen3:8b"), *OUTSIDE]:
            discussion.turns.all().delete()
            discussion.seats.update(backend=backend, model=model or "claude-haiku-5-5")
            Discussion.objects.filter(pk=discussion.pk).update(status="queued")
            self.run_here(discussion)
        services.resume(discussion)
        self.run_here(discussion)
        for backend in ("openai", "google"):
            row = discussion.infographics.create(backend=backend, status="running")
            draw(row.pk)

    def run_here(self, discussion):
        Discussion.objects.filter(pk=discussion.pk).update(on_server=False)
        run(discussion)


@async_to_sync
async def draw(infographic_id):
    async with Gateway() as gateway:
        await infographics.draw(infographic_id, gateway)


@pytest.fixture
def thread(owner, vendor, loopback, tmp_path_factory):
    SiteSettings(default_backend="anthropic", secretary_backend="google").save()
    folder = tmp_path_factory.mktemp
    with closing(Web(folder("wiki"))) as wiki, closing(Web(folder("search"))) as search:
        connect("wiki", url=wiki.url)
        connect("search", url=search.url)
        search.headers.clear()
        staff.mark(None, wiki.url)
        yield Thread(owner, vendor, loopback, wiki, search)


def test_no_option_follow_up_or_retry_sends_a_byte_to_a_vendor(thread, vendor, loopback):
    first, random, accepted = thread.ask(local_only=True), Random(SEED), set()
    started = [first]
    for option in described():
        modes = [name for name, format in FORMATS.items() if takes(format, option.name)]
        for value in values_of(option):
            options = {"mode": random.choice(modes) if modes else None}
            if "freeform" in modes and random.random() < 0.7:
                # The shortest run that there is, which keeps this test quick.
                options = {"mode": "freeform", "summary": False}
            options[option.name] = value
            if option.name in ("ask", "local_only") or random.random() < 0.6:
                options["parent"] = first if option.name == "ask" else random.choice(started)
            else:
                options["local_only"] = True
            if discussion := thread.ask(**options):
                thread.retry(discussion)
                started.append(discussion)
                accepted.add(option.name)
            assert vendor.connections == 0, options
            assert thread.search.headers == [], options
    assert thread.wiki.logged("calls")
    assert accepted == {option.name for option in described()}
    assert all(map(privacy.is_local_only, started))
    assert not [call for call in loopback.calls if "cloud" in call.model]
    assert not Charge.objects.filter(inside=False).exists()


def test_the_ledger_alone_holds_when_the_seating_is_wrong(thread, vendor, loopback):
    first = thread.ask(local_only=True)
    follow_up = thread.ask(parent=first)
    services.delete(first)
    follow_up.refresh_from_db()
    thread.slip_past_the_seating(follow_up)
    assert thread.wiki.logged("calls")
    assert thread.search.headers == []
    assert vendor.connections == 0
    assert not [call for call in loopback.calls if "cloud" in call.model]


def test_the_same_site_does_reach_the_vendors_without_the_option(thread, vendor):
    thread.ask()
    assert vendor.connections > 0
    thread.ask(mode="freeform", backend="ollama", tools=("search",))
    assert thread.search.logged("calls")
