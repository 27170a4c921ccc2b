"""What seats are shown of the sources, and their tools, in every format."""

import pytest

from billing.models import Allowance
from councillib.documents.source import Source
from discussions import services
from discussions.engine.judge import FROM_THE_WEB
from discussions.engine.turn import NO_ROOM_TO_SEARCH
from discussions.evidence.tables.database import Database
from discussions.formats.registry import FORMATS
from tests.discussions.driving import asked, discuss, propose, run
from tests.discussions.engine.test_runner import held
from tests.loopback import Answer

SALES = [("sales.csv", b"region;amount\nNorth;1.200,50\nSouth;99,50\n")]
SUM = ("query_tables", {"sql": "SELECT sum(amount) FROM sales"})
ALONE = {"councilors": ["critic"], "rounds": 1, "summary": False}


def speeches(loopback):
    return [call for call in loopback.calls if "You sit on a council" in call.system]


@pytest.mark.parametrize("mode", FORMATS)
def test_every_seat_begins_with_the_same_sources_and_tools(loopback, mode):
    discuss(mode=mode, uploads=[("plan.txt", b"Open in May.")], backend="anthropic")
    beginnings = {call.system.partition("# End of the source")[0] for call in speeches(loopback)}
    assert len(beginnings) == 1
    assert "Open in May." in beginnings.pop()
    assert len({tuple(call.tools) for call in speeches(loopback)}) == 1


def test_seats_get_no_tools_when_their_prompt_holds_everything(loopback):
    discuss(uploads=[("plan.txt", b"Open in May.")], **ALONE)
    assert loopback.calls[0].tools == []


def test_a_named_file_goes_whole_and_a_large_folder_is_left_to_tools(loopback, tmp_path):
    (folder := tmp_path / "project").mkdir()
    for number in range(40):
        (folder / f"{number}.txt").write_text(f"Microservices, file {number}.\n" * 500)
    diff = "".join(f"+change {number}\n" for number in range(418))
    (tmp_path / "change.diff").write_text(diff)
    discuss(paths=[folder, tmp_path / "change.diff"], backend="anthropic", **ALONE)
    [call] = loopback.calls
    assert call.system.count("+change ") == 418
    assert len(call.system) < 320_000
    assert "read_file" in call.tools


def test_any_seat_can_sum_a_table_and_the_query_is_kept_with_its_result(loopback):
    loopback.queue(Answer(tool_calls=[SUM]))
    [call] = discuss(uploads=SALES, **ALONE).turns.get().tool_calls
    assert call["query"] == SUM[1]["sql"]
    assert "1300" in call["result"]
    assert loopback.calls[1].tool_results == [call["result"]]


def test_a_resume_repeats_no_tool_call(loopback, monkeypatch):
    loopback.queue(Answer(tool_calls=[SUM]), Answer("Half a thought here", hold_after=2))
    discussion = propose(uploads=SALES, **ALONE)
    run(discussion, when=held(loopback), then=lambda: services.stop(discussion))
    monkeypatch.delattr(Database, "query")
    services.resume(discussion, on_server=False)
    run(discussion)
    assert discussion.status == "complete"
    assert "1300" in loopback.calls[-1].prompt
    assert len(discussion.turns.get().tool_calls) == 1


@pytest.mark.parametrize("mode", ["freeform", "debate", "review"])
def test_the_web_is_open_to_every_format(loopback, mode):
    discuss(mode=mode, rounds=1, web_search=True, backend="anthropic")
    assert asked(loopback, "Critic")[0].web_search
    assert not any(call.web_search for call in asked(loopback, "secretary"))


def test_a_quotation_from_a_search_is_not_called_false(loopback):
    said = 'The report says "prices rose by nine percent last year", and plan.txt:40 agrees.'
    loopback.queue(Answer(said, web_results=[("https://example.com/report", "Report")]))
    uploads = [("plan.txt", b"Open in May.")]
    turn = discuss(uploads=uploads, web_search=True, backend="anthropic", **ALONE).turns.get()
    assert [each["text"] for each in turn.citations if not each["found"]] == ["plan.txt:40"]
    assert FROM_THE_WEB in turn.notes


def test_effort_is_the_discussions_but_low_for_titles_and_round_summaries(loopback):
    discuss(mode="debate", rounds=1, effort="high", backend="anthropic", councilors=["critic"])
    efforts = sorted(call.body["output_config"]["effort"] for call in loopback.calls)
    assert efforts == ["high", "high", "low", "low"]


def test_a_cap_with_no_room_for_searches_gives_an_answer_without_them(loopback):
    turn = discuss(web_search=True, cost_cap=0.2, backend="anthropic", **ALONE).turns.get()
    assert (turn.status, turn.notes) == ("complete", [NO_ROOM_TO_SEARCH])
    assert not loopback.calls[0].web_search


def test_a_fetched_page_is_held_to_the_storage_allowance(loopback, monkeypatch):
    url = "https://found.test/a"

    async def read_link(address, *, allow_private, visit):
        return Source(address, "link", "word " * 300_000, 0)

    monkeypatch.setattr("discussions.engine.request.read_link", read_link)
    monkeypatch.setattr("discussions.storage.allowance", lambda _: Allowance(storage_megabytes=1))
    loopback.queue(Answer(web_results=[(url, "A page")], tool_calls=[("read_link", {"url": url})]))
    discussion = discuss(web_search=True, backend="anthropic", **ALONE)
    assert not discussion.attachments.exists()
    assert "you may keep 1 MB" in discussion.turns.get(kind="speech").tool_calls[-1]["result"]
