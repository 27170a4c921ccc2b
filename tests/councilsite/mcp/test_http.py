"""`/mcp` in this process, and the relay that `council mcp` becomes with COUNCIL_SERVER."""

import base64
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2
import pytest
from asgiref.sync import async_to_sync, sync_to_async
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from audit.log import Action
from councillib.client import Server
from councilsite.accounts.models import ApiToken
from councilsite.accounts.tokens import create_token
from councilsite.asgi import application
from councilsite.mcp import host, outcome, relay
from councilsite.mcp.launcher import ThisComputer
from councilsite.mcp.server import CouncilServer
from discussions.models import Attachment, Discussion
from tests.audit.conftest import logged
from tests.councilsite.mcp.conftest import Agent
from tests.councilsite.serving import URL, serving
from tests.decisions.briefs.samples import advised
from tests.discussions.exports import samples

SMALL = {"topic": "Ship it?", "councilors": ["critic"], "rounds": 1}
LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


@pytest.fixture
def token(transactional_db, member, loopback, monkeypatch):
    monkeypatch.setattr(host, "POLL_SECONDS", 0.02)
    loopback.use("ollama")
    return create_token(member, "tests")


@pytest.fixture
def over_http(token):
    @async_to_sync
    async def run(scenario):
        async with serving(token) as http:
            http.headers["Accept"] = "application/json, text/event-stream"
            return await scenario(http)

    return run


@asynccontextmanager
async def agent_of(http, mode="auto"):
    async with Client(streamable_http_client(f"{URL}/mcp", http_client=http), mode=mode) as client:
        yield Agent(client)


class Network(httpx2.ASGITransport):
    """Loses the next `losses` answers, after the server has acted."""

    losses = 0

    async def handle_async_request(self, request):
        response = await super().handle_async_request(request)
        if self.losses:
            self.losses -= 1
            raise httpx2.ReadError("lost")
        return response


@pytest.fixture
def network(monkeypatch):
    network = Network(application)
    monkeypatch.setattr(
        httpx2.AsyncClient,
        "_transport_for_url",
        lambda client, url: network if url.host == "localhost" else client._transport,
    )
    return network


@pytest.fixture
def relayed(over_http, token, network):
    def run(scenario, token=token):
        async def connected(http):
            async with Client(relay.Relay(Server(URL, token))) as client:
                return await scenario(Agent(client))

        return over_http(connected)

    return run


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_discussion_with_files_goes_through_the_servers_queue(over_http, member, mode):
    files = [
        {"name": "src/plan.md", "text": "Two weeks"},
        {"name": "costs.txt", "base64": base64.b64encode(b"Nine").decode()},
    ]

    @over_http
    async def results(http):
        async with agent_of(http, mode) as agent:
            asked = {"files": files, "request_key": "k", **SMALL}
            await agent.call("convene", wait_seconds=0, **asked)
            ended = await agent.call("convene", **asked)
            return [ended, await agent.call("read_discussion", id="last", transcript_page=1)]

    discussion = Discussion.objects.get()
    assert [each["status"] for each in results] == ["complete"] * 2
    assert (discussion.owner, discussion.on_server, discussion.trusted) == (member, True, False)
    assert logged(Action.EXPORT, "actor", "via", "address") == [("member", "mcp", "127.0.0.1")]
    texts = {each.name: each.source.text for each in discussion.attachments.all()}
    assert texts == {"src/plan.md": "Two weeks", "costs.txt": "Nine"}


def test_nothing_on_the_servers_disk_or_network_or_of_other_people_is_reached(
    over_http, loopback, stranger
):
    (folder := Path("council/insider")).mkdir(parents=True)
    (folder / "ABOUT.md").write_text("---\nname: Insider\ndescription: Knows.\n---\nYou know.")
    path, theirs = str(folder.absolute()), samples.stored(stranger)
    cases = [
        ({"attach": [path]}, "no argument called 'attach'"),
        ({"files": [{"name": f"{path}/ABOUT.md"}]}, "opens no paths"),
        ({"files": [{"name": "a.txt", "base64": "?"}]}, "base64"),
        ({"councilors": [path]}, "insider"),
        ({"councilors": ["insider"]}, "insider"),
        ({"mode": "verdict", "roles": {"scholar": path}}, "insider"),
        ({"topic": f"See {loopback.url}/notes"}, "private or local"),
    ]

    @over_http
    async def library(http):
        async with agent_of(http) as agent:
            for given, words in cases:
                assert words in await agent.refusal("convene", **{"topic": "Well?", **given})
            assert "no discussion" in await agent.refusal("read_discussion", id=theirs.pk)
            return await agent.call("list_councilors")

    assert "Insider" not in [each["name"] for each in library["councilors"]]
    assert Discussion.objects.count() == 1


def test_each_request_is_checked(over_http, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 1_000

    @over_http
    async def _(http):
        async def status(body=LIST, **headers):
            return (await http.post("/mcp", json=body, headers=headers)).status_code

        assert await status() == 200
        assert await status(Origin=URL) == 200
        assert await status(Origin="http://localhost:3000") == 403
        assert await status(Host="other.test") == 400
        assert await status(Authorization="") == 401
        assert await status(LIST | {"params": {"padding": "x" * 1_000}}) == 413
        assert (await http.get("/mcp")).status_code == 405
        settings.SECURE_SSL_REDIRECT = True
        assert await status() == 403
        settings.SECURE_SSL_REDIRECT = False
        await sync_to_async(ApiToken.objects.all().delete)()
        assert await status() == 401


def test_the_relay_offers_the_same_tools_and_uploads_what_is_attached(relayed):
    Path("src").mkdir()
    Path("src/plan.md").write_text("Two weeks")
    Path("src/.env").write_text("KEY=secret")

    @relayed
    async def result(agent):
        async with Client(CouncilServer(ThisComputer(None, print))) as local:
            assert (await agent.client.list_tools()).tools == (await local.list_tools()).tools
        return await agent.call("convene", attach=["src"], **SMALL)

    assert result["status"] == "complete"
    assert ".env" in " ".join(result["caveats"])
    assert list(Attachment.objects.values_list("name", "in_folder")) == [("src/plan.md", True)]


def test_a_lost_answer_starts_nothing_twice(relayed, network, monkeypatch):
    @relayed
    async def _(agent):
        network.losses = 1
        assert (await agent.call("convene", **SMALL))["status"] == "complete"
        assert await Discussion.objects.acount() == 1
        network.losses = 1
        assert "may have been acted on" in await agent.refusal("stop_discussion", id="last")
        monkeypatch.setattr(relay, "PATIENCE_SECONDS", 0)
        network.losses = 1
        assert "may have started" in await agent.refusal("convene", **SMALL)
        await agent.call("convene", **SMALL)

    assert Discussion.objects.count() == 2


def test_a_local_only_conclusion_and_each_page_are_marked(member, monkeypatch):
    discussion = advised(member)
    Discussion.objects.update(stored_options={"mode": discussion.mode, "local_only": True})
    marking = f"Local only, Council discussion {discussion.pk}"
    assert marking in outcome.outcome(member, discussion.pk).conclusion
    monkeypatch.setattr(outcome, "PAGE_CHARACTERS", 300)
    for page in (1, 2):
        assert marking in outcome.outcome(member, discussion.pk, page).transcript


def test_the_relay_names_a_wrong_token(relayed):
    refusal = relayed(lambda agent: agent.refusal("list_discussions"), token="wrong")
    assert "does not accept COUNCIL_TOKEN" in refusal
