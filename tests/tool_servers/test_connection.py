"""What comes back from a server, and what is left after one that misbehaves."""

import asyncio
import subprocess
import sys
import time
from contextlib import closing, suppress

import psutil
import pytest

from councillib.errors import CouncilError
from tests.tool_servers.server import FACTS, Logic, Web, command, tool
from tool_servers.client import connection, content
from tool_servers.client.contract import Address, ServerError

TOKEN = "plain-words-only"
SDK_SERVER = """
from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations
server = MCPServer("sums")
@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def add(numbers: list[int]) -> int:
    return sum(numbers)
server.run()
"""


def call(address, name, **arguments):
    async def main():
        made = connection.Connection(address)
        try:
            return await made.call(name, arguments)
        finally:
            await made.close()

    return asyncio.run(asyncio.wait_for(main(), 60))


def listed(address):
    return asyncio.run(connection.list_once(address))


def living(logic):
    found = []
    for pid in logic.logged("pids"):
        with suppress(psutil.NoSuchProcess):
            found += [pid] * (psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
    return found


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_only_what_is_marked_read_only_is_usable(web):
    web.offer([tool("a"), tool("b", False), tool("c", None), tool("d"), tool("d"), tool("e\x1b")])
    usable = {each.name: not each.problem for each in listed(Address(web.url))}
    assert usable == {"a": True, "b": False, "c": False, "d": False}


def test_content_that_is_not_text_is_named(web):
    blocks = [
        {"type": "image", "mimeType": "image/png", "data": "AAAA"},
        {"type": "audio", "mimeType": "audio/wav", "data": "AAA="},
        {"type": "resource", "resource": {"uri": "file:///a.txt", "text": "Inside."}},
        {"type": "resource", "resource": {"uri": "file:///a.bin", "blob": "AAAA"}},
        {"type": "resource_link", "uri": "https://example.com/b", "name": "B"},
    ]
    result = {"content": blocks, "structuredContent": {"n": 1}}
    assert call(Address(web.url), "echo", result=result).splitlines() == [
        *("{", ' "n": 1', "}"),
        "[An image was left out: image/png, 3 bytes.]",
        "[A recording was left out: audio/wav, 2 bytes.]",
        *("[Resource file:///a.txt]", "Inside."),
        "[The file file:///a.bin was left out: unknown type, 3 bytes.]",
        "[A link, which was not opened: B, https://example.com/b]",
    ]


def test_secrets_are_sent_and_masked_in_results_and_errors(web):
    address = Address(web.url, secrets={"Authorization": f"Bearer {TOKEN}"})
    said = f"{TOKEN} sk-{'Ab1' * 12}\x1b"
    blocks = [{"type": "text", "text": said}]
    assert call(address, "echo", result={"content": blocks}) == "[masked key] [masked key]"
    assert web.headers[-1]["Authorization"] == f"Bearer {TOKEN}"
    with pytest.raises(CouncilError, match=r"error: “\[masked key\] \[masked key\]”"):
        call(address, "echo", result={"content": blocks, "isError": True})


def test_a_long_result_is_cut_and_broken_into_lines():
    text = content.readable("x" * 300_000, Address())
    assert text.count("x") == content.LONGEST_RESULT
    assert text.endswith("cut at 200,000 characters.]")
    assert max(map(len, text.splitlines())) == 600


def test_a_redirect_takes_no_secret_elsewhere(web, tmp_path):
    with closing(Web(tmp_path)) as elsewhere:
        web.status, web.more_headers = 307, {"Location": elsewhere.url}
        with pytest.raises(ServerError, match="redirects"):
            listed(Address(web.url, secrets={"X-Key": TOKEN}))
    assert elsewhere.headers == []


@pytest.mark.parametrize(
    ("status", "headers", "words"),
    [
        (401, {}, "secret is missing or wrong"),
        (200, {"Content-Type": "text/html"}, "as an MCP server does"),
        (200, {"Content-Encoding": "gzip"}, "compressed"),
    ],
)
def test_a_bad_answer_names_its_cause(web, status, headers, words):
    web.status, web.more_headers = status, headers
    with pytest.raises(ServerError, match=words):
        listed(Address(web.url))


def test_a_closed_port_names_its_cause(dead_url):
    with pytest.raises(ServerError, match="could not be reached"):
        listed(Address(dead_url))


def test_an_endless_answer_is_not_read_to_its_end(web):
    with pytest.raises(ServerError, match="more than 4 MB"):
        call(Address(web.url), "flood")


@pytest.mark.slow
class TestCommands:
    @pytest.fixture
    def address(self, tmp_path):
        yield Address(command=tuple(command(tmp_path)), secrets={"WIKI_TOKEN": TOKEN})
        assert living(Logic(tmp_path)) == []

    def test_it_answers_despite_a_banner(self, address):
        assert call(address, "facts") == FACTS

    def test_a_server_made_with_the_sdk_works(self):
        address = Address(command=(sys.executable, "-c", SDK_SERVER))
        assert call(address, "add", numbers=[2, 3]) == "5"

    def test_it_gets_its_own_secrets_and_none_of_the_sites(self, address, tmp_path, monkeypatch):
        monkeypatch.setenv("ANTHROPIC_API_KEY", "the-sites-key")
        monkeypatch.chdir(tmp_path)
        assert TOKEN not in call(address, "surroundings")
        [seen] = Logic(tmp_path).logged("surroundings")
        usual = {"HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER", "LC_CTYPE"}
        assert {name for name in seen["variables"] if name[0] != "_"} - usual == {"WIKI_TOKEN"}
        assert seen["files"] == []

    def test_its_children_end_with_it(self, address, tmp_path):
        call(address, "spawn")
        assert len(Logic(tmp_path).logged("pids")) == 2

    @pytest.mark.parametrize("name", ["flood", "chatter"])
    def test_one_that_floods(self, address, name):
        with pytest.raises(ServerError, match="more than 4 MB, or too many messages"):
            call(address, name)

    def test_one_that_dies_leaves_its_last_words_for_staff(self, address):
        with pytest.raises(ServerError, match=r"^The server ended\.$") as caught:
            call(address, "die")
        assert caught.value.detail.endswith("The disk is on fire")

    def test_one_that_hangs(self, address, monkeypatch):
        monkeypatch.setattr(connection, "ANSWER_SECONDS", 0.2)
        with pytest.raises(ServerError, match="did not answer within"):
            call(address, "hang")

    def test_one_that_never_starts(self, address, tmp_path, monkeypatch):
        monkeypatch.setattr(connection, "START_SECONDS", 1)
        with pytest.raises(ServerError, match="did not start within"):
            listed(Address(command=tuple(command(tmp_path, "mute"))))

    def test_one_that_is_not_there(self, tmp_path):
        with pytest.raises(ServerError, match="could not be started"):
            listed(Address(command=(str(tmp_path / "gone"),)))

    def test_killing_council_ends_it(self, address, tmp_path, pytestconfig):
        code = (
            "from tests.tool_servers.test_connection import Address, call;"
            f"call(Address(command={address.command!r}), 'hang')"
        )
        logic = Logic(tmp_path)
        with subprocess.Popen([sys.executable, "-c", code], cwd=pytestconfig.rootpath) as council:
            try:
                wait_until(lambda: logic.logged("calls"))
            finally:
                council.kill()
        wait_until(lambda: not living(logic))
