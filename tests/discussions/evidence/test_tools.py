import asyncio
import re
from pathlib import Path

import pytest

from councillib.documents.source import Source
from councillib.providers.contract import ToolCall
from discussions.evidence.selection import Evidence
from discussions.evidence.tools import MAX_OUTPUT_CHARS, Toolbox
from discussions.evidence.toolsets import CombinedToolset, ToolOutcome, define
from tests.website import website

SOURCES = [
    Source("app/runner.py", "file", "def run():\n    save_turn()\n", 0),
    Source("long.txt", "file", "".join(f"entry {n}\n" for n in range(1, 3001)), 0),
    Source("wide.js", "file", "x" * 50_000, 0),
]


def toolbox(sources=SOURCES, links=(), allow_private=True):
    return Toolbox(Evidence(sources), links=links, allow_private=allow_private)


def run(box, name, **arguments):
    return asyncio.run(box.run(ToolCall("1", name, arguments)))


def test_only_useful_tools_are_offered(dead_url):
    def offered(*arguments):
        return " ".join(tool.name for tool in toolbox(*arguments).tools)

    assert offered() == "list_files search read_file query_tables"
    assert offered([], [dead_url]) == "read_link query_tables"
    assert offered([]) == "query_tables"


def test_any_toolset_is_held_to_the_same_bounds():
    class Echo:
        tools = (define("echo", "Repeats.", ["words"], words="What to repeat."),)

        async def run(self, call):
            return ToolOutcome(call.arguments["words"] * 9_000, "Echoed\n\x1b")

    box = CombinedToolset([Echo()])
    outcome = run(box, "echo", words="ab")
    assert len(outcome.text) == MAX_OUTPUT_CHARS
    assert outcome.text.endswith("[The rest was cut.]")
    assert outcome.summary == "Echoed "


def test_list_search_and_read():
    box = toolbox()
    assert run(box, "list_files", folder="./app/").text == "app/runner.py (2 lines)"
    found = run(box, "search", query="save_turn")
    assert found.text == "app/runner.py:1-2\n1\tdef run():\n2\t    save_turn()"
    assert found.summary == "Searched for “save_turn”: 1 passage"
    read = run(box, "read_file", path="runner.py", start_line="2", end_line=99.0)
    assert read.text == "app/runner.py:2-2 of 2 lines\n2\t    save_turn()"
    assert read.summary == "Read app/runner.py:2-2"


def test_a_long_file_is_read_in_pages_that_miss_nothing():
    seen, start = [], [1]
    while start:
        text = run(toolbox(), "read_file", path="long.txt", start_line=start[0]).text
        assert len(text) <= MAX_OUTPUT_CHARS
        seen += re.findall(r"^(\d+)\tentry \1$", text, re.MULTILINE)
        start = re.findall(r"start_line (\d+)", text)
    assert seen == [str(number) for number in range(1, 3001)]


@pytest.mark.parametrize(
    ("name", "arguments", "advice"),
    [
        ("delete\n\x1b", {}, "Tools: list_files"),
        ("search", {"query": ["a"]}, 'Give "query" as text'),
        ("search", {"query": "zebra\n" * 600}, "Nothing matches"),
        ("list_files", {"folder": ".."}, "no folder"),
        ("read_file", {}, 'Give "path"'),
        ("read_file", {"path": "wide.js"}, "The line is cut here"),
        ("read_file", {"path": "app/runer.py"}, "Did you mean app/runner.py?"),
        ("read_file", {"path": "long.txt", "start_line": 9999}, "lines 1 to 3000"),
        ("read_file", {"path": "long.txt", "start_line": "inf"}, "whole number"),
    ],
)
def test_a_bad_call_gets_advice(name, arguments, advice):
    outcome = run(toolbox(), name, **arguments)
    assert advice in outcome.text
    assert outcome.summary.isprintable()
    assert len(outcome.summary) <= 200


def test_the_disk_is_out_of_reach():
    Path("private.txt").write_text("private words")
    outcome = run(toolbox(), "read_file", path=str(Path("private.txt").resolve()))
    assert outcome.text.startswith("No attached file")


def test_only_given_links_are_read_and_only_once():
    with website() as site:
        url = site.page("/given", b"Dues rose.")
        box = toolbox(links=[url])
        assert "is not one" in run(box, "read_link", url=f"{url}?leak=1").text
        first, second = run(box, "read_link", url=url), run(box, "read_link", url=url)
    assert second.text == first.text == f"{url}:1-1 of 1 lines\n1\tDues rose."
    assert [path for path, _ in site.requests] == ["/given"]


def test_a_search_result_never_reaches_a_private_address():
    with website() as site:
        box = toolbox(allow_private=True)
        box.allow_links([site.page("/found", b"internal")])
        outcome = run(box, "read_link", url=f"{site.url}/found")
    assert "private or local" in outcome.text
    assert (outcome.failed, site.requests) == (True, [])
